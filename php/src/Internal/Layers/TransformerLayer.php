<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Closure;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\NN\Dropout;
use Talario\NN\Functional;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\NN\MultiheadAttention;
use Talario\Tensor;

/**
 * What encoder and decoder layers share. Each declares its own modules, since the order of declaration is the order of
 * its state dict.
 *
 * @internal
 */
abstract class TransformerLayer extends Layer
{
    /**
     * @param string|callable(Tensor): Tensor $activation 'relu', 'gelu', a function or a module
     * @param bool $normFirst whether to normalise each block's input, and not the sum after it
     */
    public function __construct(
        public readonly int $dModel,
        public readonly int $nhead,
        public readonly int $dimFeedforward = 2048,
        float $dropout = 0.1,
        string|callable $activation = 'relu',
        float $layerNormEps = 1e-5,
        public readonly bool $batchFirst = false,
        public readonly bool $normFirst = false,
        bool $bias = true,
        ?string $device = null,
    ) {
        if (is_string($activation)) {
            Check::oneOf(Show::className($this), 'activation', $activation, ['relu', 'gelu']);
        }
        $this->build(
            static fn(): MultiheadAttention => new MultiheadAttention(
                $dModel,
                $nhead,
                $dropout,
                $bias,
                batchFirst: $batchFirst,
                device: $device,
            ),
            [
                new Linear($dModel, $dimFeedforward, $bias, $device),
                new Linear($dimFeedforward, $dModel, $bias, $device),
            ],
            static fn(): LayerNorm => new LayerNorm($dModel, $layerNormEps, bias: $bias, device: $device),
            static fn(): Dropout => new Dropout($dropout),
            is_string($activation) || $activation instanceof Module ? $activation : $activation(...),
        );
    }

    /**
     * Makes the layer's modules from these factories, and stores them.
     *
     * @param Closure(): MultiheadAttention $attention
     * @param array{Linear, Linear} $feedForward
     * @param Closure(): LayerNorm $norm
     * @param Closure(): Dropout $dropout
     */
    abstract protected function build(
        Closure $attention,
        array $feedForward,
        Closure $norm,
        Closure $dropout,
        string|Closure|Module $activation,
    ): void;

    /** A block's input: the residual stream, normalised if `normFirst` is set. */
    protected function blockInput(Tensor $stream, Module $norm): Tensor
    {
        /** @var Tensor */
        return $this->normFirst ? $norm($stream) : $stream;
    }

    /** The residual stream with a block's output added. */
    protected function addBlock(Tensor $stream, Tensor $output, Module $norm): Tensor
    {
        /** @var Tensor */
        return $this->normFirst ? $stream->add($output) : $norm($stream->add($output));
    }

    protected static function activate(string|Closure|Module $activation, Tensor $x): Tensor
    {
        /** @var Tensor */
        return match (true) {
            !is_string($activation) => $activation($x),
            $activation === 'relu' => $x->relu(),
            default => Functional::gelu($x),
        };
    }
}
