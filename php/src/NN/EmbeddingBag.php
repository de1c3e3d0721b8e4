<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Lookup;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * A table of learned vectors that gives one vector for each bag of indices.
 *
 * @consistent-constructor
 */
class EmbeddingBag extends Lookup
{
    /**
     * @param string $mode 'sum', 'mean' or 'max'
     * @param ?int $paddingIdx an index that bags leave out
     */
    public function __construct(
        public readonly int $numEmbeddings,
        public readonly int $embeddingDim,
        public readonly ?float $maxNorm = null,
        public readonly float $normType = 2.0,
        public readonly bool $scaleGradByFreq = false,
        public readonly string $mode = 'mean',
        public readonly bool $sparse = false,
        ?Tensor $_weight = null,
        public readonly bool $includeLastOffset = false,
        ?int $paddingIdx = null,
        ?string $device = null,
    ) {
        Check::oneOf('EmbeddingBag', 'mode', $mode, ['sum', 'mean', 'max']);
        parent::__construct($numEmbeddings, $embeddingDim, $paddingIdx, $_weight, false, $device);
    }

    /** A table that shares the elements of `$embeddings`. */
    public static function fromPretrained(
        Tensor $embeddings,
        bool $freeze = true,
        ?float $maxNorm = null,
        float $normType = 2.0,
        bool $scaleGradByFreq = false,
        string $mode = 'mean',
        bool $sparse = false,
        bool $includeLastOffset = false,
        ?int $paddingIdx = null,
    ): static {
        [$rows, $columns] = self::sizesOf($embeddings);
        $bag = new static(
            $rows,
            $columns,
            $maxNorm,
            $normType,
            $scaleGradByFreq,
            $mode,
            $sparse,
            $embeddings,
            $includeLastOffset,
            $paddingIdx,
        );
        $bag->weight->requiresGrad_(!$freeze);
        return $bag;
    }

    /**
     * @param Tensor $input a bag in each row, or with `$offsets`, a list of all bags' indices
     * @param ?Tensor $offsets where each bag starts in that list
     * @param ?Tensor $perSampleWeights a factor for each index, in the mode 'sum'
     */
    public function forward(Tensor $input, ?Tensor $offsets = null, ?Tensor $perSampleWeights = null): Tensor
    {
        return Functional::embeddingBag(
            $input,
            $this->weight,
            $offsets,
            $this->maxNorm,
            $this->normType,
            $this->scaleGradByFreq,
            $this->mode,
            $this->sparse,
            $perSampleWeights,
            $this->includeLastOffset,
            $this->paddingIdx,
        );
    }
}
