<?php

declare(strict_types=1);

namespace Talario\Optim\LRScheduler;

use Closure;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Optim\PerGroup;
use Talario\Internal\Support\TypeCheck;
use Talario\Optim\Optimizer;

/** Sets the rate to the initial one times a function of the step. */
final class LambdaLR extends LRScheduler
{
    /** @var PerGroup<Closure> */
    private readonly PerGroup $factors;

    /** @param callable|list<callable> $lrLambda from the step, counted from 0, to the factor; or one for each group */
    public function __construct(Optimizer $optimizer, callable|array $lrLambda, int $lastEpoch = -1)
    {
        $factors = is_array($lrLambda) && !is_callable($lrLambda)
            ? array_map(self::closure(...), array_values($lrLambda))
            : self::closure($lrLambda);
        /** @var PerGroup<Closure> $perGroup */
        $perGroup = new PerGroup($factors, self::class . ': lrLambda', $optimizer);
        $this->factors = $perGroup;
        parent::__construct($optimizer, []);
        $this->start($lastEpoch);
    }

    /** A state dict cannot hold the function, so this checks that it still gives the saved rate at the saved step. */
    #[Override]
    public function prepareLoad(array $stateDict): Closure
    {
        $load = parent::prepareLoad($stateDict);
        /** @var array{last_epoch: int, base_lrs: array<float>, _last_lr: array<float>} $stateDict */
        [$epoch, $saved] = [(int) $stateDict['last_epoch'], array_values($stateDict['_last_lr'])];
        foreach (array_values($stateDict['base_lrs']) as $group => $base) {
            [$was, $is] = [$saved[$group] ?? 0.0, $base * $this->factor($epoch, $group)];
            if (abs($was - $is) > (1e-9 * $was)) {
                throw new ArgumentException(
                    "loadStateDict: lrLambda gave the rate {$was} at step {$epoch}, but now gives {$is}",
                );
            }
        }
        return $load;
    }

    #[Override]
    protected function rate(int $epoch, int $group, float $lr, bool $isFirst): float
    {
        return $this->baseLr($group) * $this->factor($epoch, $group);
    }

    private function factor(int $epoch, int $group): float
    {
        $subject = self::class . ": lrLambda({$epoch})";
        $factor = TypeCheck::like($this->factors->of($group)($epoch), 0.0, $subject);
        if (!is_finite($factor) || $factor < 0) {
            throw new ArgumentException("{$subject} must be 0 or more and finite, not " . var_export($factor, true));
        }
        return $factor;
    }

    private static function closure(mixed $function): Closure
    {
        return (
            is_callable($function)
                ? $function(...)
                : throw new ArgumentException(
                    self::class . ': lrLambda must be callable, not ' . get_debug_type($function),
                )
        );
    }
}
