<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;

/** @internal */
abstract class Loss extends Layer
{
    /** @var list<string> */
    protected const REDUCTIONS = ['mean', 'sum', 'none'];

    public string $reduction;

    /** `$sizeAverage` and `$reduce` are PyTorch's older way to choose the reduction, and override `$reduction`. */
    public function __construct(?bool $sizeAverage = null, ?bool $reduce = null, string $reduction = 'mean')
    {
        $this->reduction = match (true) {
            $sizeAverage === null && $reduce === null => $reduction,
            $reduce === false => 'none',
            $sizeAverage === false => 'sum',
            default => 'mean',
        };
        Check::oneOf(Show::className($this), 'reduction', $this->reduction, static::REDUCTIONS);
    }
}
