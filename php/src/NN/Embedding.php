<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Lookup;
use Talario\Tensor;

/**
 * A table with a learned vector for each index.
 *
 * @consistent-constructor
 */
class Embedding extends Lookup
{
    public function __construct(
        public readonly int $numEmbeddings,
        public readonly int $embeddingDim,
        ?int $paddingIdx = null,
        public readonly ?float $maxNorm = null,
        public readonly float $normType = 2.0,
        public readonly bool $scaleGradByFreq = false,
        public readonly bool $sparse = false,
        ?Tensor $_weight = null,
        bool $_freeze = false,
        ?string $device = null,
    ) {
        parent::__construct($numEmbeddings, $embeddingDim, $paddingIdx, $_weight, $_freeze, $device);
    }

    /** A table that shares the elements of `$embeddings`. */
    public static function fromPretrained(
        Tensor $embeddings,
        bool $freeze = true,
        ?int $paddingIdx = null,
        ?float $maxNorm = null,
        float $normType = 2.0,
        bool $scaleGradByFreq = false,
        bool $sparse = false,
    ): static {
        [$rows, $columns] = self::sizesOf($embeddings);
        return new static(
            $rows,
            $columns,
            $paddingIdx,
            $maxNorm,
            $normType,
            $scaleGradByFreq,
            $sparse,
            $embeddings,
            $freeze,
        );
    }

    public function forward(Tensor $input): Tensor
    {
        return Functional::embedding(
            $input,
            $this->weight,
            $this->paddingIdx,
            $this->maxNorm,
            $this->normType,
            $this->scaleGradByFreq,
            $this->sparse,
        );
    }
}
