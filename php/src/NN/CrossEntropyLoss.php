<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The cross-entropy of logits against class indices or probabilities. */
class CrossEntropyLoss extends Loss
{
    public function __construct(
        #[Buffer]
        public ?Tensor $weight = null,
        ?bool $sizeAverage = null,
        public readonly int $ignoreIndex = -100,
        ?bool $reduce = null,
        string $reduction = 'mean',
        public readonly float $labelSmoothing = 0.0,
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::crossEntropy(
            $input,
            $target,
            $this->weight,
            null,
            $this->ignoreIndex,
            null,
            $this->reduction,
            $this->labelSmoothing,
        );
    }
}
