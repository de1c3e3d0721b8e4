<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Loader;
use Talario\NN\Buffer;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * The ways in which positions act inside attention: rotary embeddings, a relative bias and a sliding window.
 *
 * @internal
 */
final class AttentionPositions extends Module
{
    /** The relative bias, of shape [buckets, heads]. */
    private readonly ?Tensor $bias;

    #[Buffer(persistent: false)]
    private readonly ?Tensor $buckets;

    #[Buffer(persistent: false)]
    private readonly ?Tensor $frequencies;

    #[Buffer(persistent: false)]
    private readonly ?Tensor $globalFrequencies;

    public function __construct(
        private readonly TransformerSpec $spec,
        Loader $loader,
    ) {
        $relative = $spec->relativeBias;
        $this->bias = $relative === null ? null : $loader->tensor('relativeBias', [$relative->buckets, $spec->heads]);
        $this->buckets = $relative?->table();
        $this->frequencies = $spec->rotary?->frequencies($spec->headWidth);
        $this->globalFrequencies = $spec->globalRotary?->frequencies($spec->headWidth);
    }

    /** Whether the model has none of the three. */
    public function isEmpty(): bool
    {
        return ($this->bias ?? $this->frequencies ?? $this->spec->window) === null;
    }

    /**
     * @param Tensor $x the stack's input
     * @return list<AttentionInputs> for each layer
     */
    public function inputs(Tensor $x, ?Tensor $mask, PromptPass|TokenPass|null $pass, ?EncoderOutput $source): array
    {
        $spec = $this->spec;
        if ($this->isEmpty()) {
            return array_fill(0, max(0, $spec->layers), new AttentionInputs($mask, null, null, $pass, $source));
        }
        $positions = $pass->positions ?? Tensor::arange($x->size(1), device: $x->device());
        if ($spec->relativeBias !== null && $this->bias !== null && $this->buckets !== null) {
            $keys = $pass instanceof TokenPass
                ? Tensor::arange($pass->table->size(1), device: $x->device())
                : $positions;
            $bias = $spec->relativeBias->lookUp($this->bias, $this->buckets, $keys->sub($positions->unsqueeze(1)));
            $mask = $mask === null ? $bias : $bias->where($mask, -INF);
        }
        $rotation = self::rotation($positions, $this->frequencies);
        $globalRotation = self::rotation($positions, $this->globalFrequencies) ?? $rotation;
        $global = new AttentionInputs($mask, $globalRotation, null, $pass, $source);
        $local = new AttentionInputs($mask, $rotation, $spec->window, $pass, $source);
        return array_values(array_replace(
            array_fill(0, max(0, $spec->layers), $local),
            array_fill_keys($spec->globalLayers, $global),
        ));
    }

    /** @return ?array{Tensor, Tensor, Tensor} */
    private static function rotation(Tensor $positions, ?Tensor $frequencies): ?array
    {
        $angles = $frequencies === null ? null : $positions->unsqueeze(1)->mul($frequencies);
        $sin = $angles?->sin();
        return $angles === null || $sin === null ? null : [$angles->cos(), $sin, $sin->neg()];
    }
}
