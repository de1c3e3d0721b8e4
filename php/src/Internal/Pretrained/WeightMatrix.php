<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use ReflectionClass;
use ReflectionProperty;
use Talario\NN\Embedding;
use Talario\NN\Linear;
use Talario\Tensor;

/**
 * A published matrix, of floats or of quantised blocks, and the layers that are made of it.
 *
 * @internal
 */
final class WeightMatrix
{
    /** @param ?string $format that of the blocks, such as `Q8_0` */
    public function __construct(
        public readonly Tensor $tensor,
        public readonly ?string $format,
        private readonly int $rows,
        private readonly int $columns,
    ) {}

    /** The layer's constructor is passed over, as the random floats that it starts with may not even fit in memory. */
    public function linear(?Tensor $bias): Linear
    {
        $class = $this->format === null ? Linear::class : QuantizedLinear::class;
        $layer = (new ReflectionClass($class))->newInstanceWithoutConstructor();
        (new ReflectionProperty(Linear::class, 'inFeatures'))->setValue($layer, $this->columns);
        (new ReflectionProperty(Linear::class, 'outFeatures'))->setValue($layer, $this->rows);
        [$layer->weight, $layer->bias] = [$this->tensor, $bias];
        if ($layer instanceof QuantizedLinear) {
            $layer->format = (string) $this->format;
        }
        return $layer;
    }

    public function embedding(): Embedding
    {
        if ($this->format === null) {
            $layer = Embedding::fromPretrained($this->tensor);
        } else {
            $layer = QuantizedEmbedding::fromPretrained(Tensor::zeros([])->expand([$this->rows, $this->columns]));
            $layer->format = $this->format;
        }
        $layer->weight = $this->tensor;
        return $layer;
    }
}
