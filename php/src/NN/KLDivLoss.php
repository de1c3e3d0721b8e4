<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\Loss;
use Talario\Tensor;

/** The Kullback-Leibler divergence, given log-probabilities. The reduction 'batchmean' matches its definition. */
class KLDivLoss extends Loss
{
    protected const REDUCTIONS = [...parent::REDUCTIONS, 'batchmean'];

    public function __construct(
        ?bool $sizeAverage = null,
        ?bool $reduce = null,
        string $reduction = 'mean',
        public readonly bool $logTarget = false,
    ) {
        parent::__construct($sizeAverage, $reduce, $reduction);
    }

    public function forward(Tensor $input, Tensor $target): Tensor
    {
        return Functional::klDiv($input, $target, null, null, $this->reduction, $this->logTarget);
    }
}
