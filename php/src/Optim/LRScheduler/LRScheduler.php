<?php

declare(strict_types=1);

namespace Talario\Optim\LRScheduler;

use Closure;
use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\Property;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Support\Unchanged;
use Talario\Optim\Optimizer;
use Talario\Optim\ParamGroup;

/** Changes an optimizer's learning rates. Call `step()` after the optimizer's. `LambdaLR` takes a rule of your own. */
abstract class LRScheduler
{
    /**
     * How many times it has stepped.
     *
     * @internal
     */
    protected int $lastEpoch = 0;

    /** @var list<float> The rate that each group started from. */
    private array $baseLrs = [];

    /** @var list<float> */
    private array $lastLrs = [];

    /** The argument of `cloneFor`, on its way to `__clone`. Only there can a readonly property be set again. */
    private ?Optimizer $optimizerOfClone = null;

    /**
     * @internal
     * @param array<string, mixed> $arguments those that a state dict records, under PyTorch's keys
     */
    protected function __construct(
        public readonly Optimizer $optimizer,
        private readonly array $arguments,
    ) {
        $this->noteRates();
    }

    public function step(): void
    {
        $this->moveTo($this->lastEpoch + 1, isFirst: false);
    }

    /**
     * The rate that it last gave each group.
     *
     * @return list<float>
     */
    public function getLastLr(): array
    {
        return $this->lastLrs;
    }

    /** @return array<string, mixed> */
    public function stateDict(): array
    {
        return (
            $this->arguments
            + ['last_epoch' => $this->lastEpoch, 'base_lrs' => $this->baseLrs, '_last_lr' => $this->lastLrs]
        );
    }

    /**
     * Loads the state of a schedule with the same arguments. The current rates are in the optimizer's state
     * dict. If it throws, nothing has changed.
     *
     * @param array<array-key, mixed> $stateDict
     */
    public function loadStateDict(array $stateDict): void
    {
        $this->prepareLoad($stateDict)();
    }

    /**
     * Checks a state dict, and returns a function that loads it.
     *
     * @internal
     * @param array<array-key, mixed> $stateDict
     * @return Closure(): void
     */
    public function prepareLoad(array $stateDict): Closure
    {
        $subject = 'loadStateDict: schedule';
        $state = TypeCheck::like($stateDict, ['base_lrs' => [], '_last_lr' => []] + $this->stateDict(), $subject);
        Unchanged::check(array_intersect_key($state, $this->arguments), $this->arguments, $subject);
        /** @var array{last_epoch: int, base_lrs: array<mixed>, _last_lr: array<mixed>} $state */
        TypeCheck::count($state['last_epoch'], "{$subject}[last_epoch]");
        $baseLrs = TypeCheck::floats($state['base_lrs'], "{$subject}[base_lrs]");
        $lastLrs = TypeCheck::floats($state['_last_lr'], "{$subject}[_last_lr]");
        return function () use ($state, $baseLrs, $lastLrs): void {
            [$this->lastEpoch, $this->baseLrs, $this->lastLrs] = [$state['last_epoch'], $baseLrs, $lastLrs];
        };
    }

    /**
     * A clone that changes the rates of another optimizer.
     *
     * @internal
     */
    public function cloneFor(Optimizer $optimizer): static
    {
        $this->optimizerOfClone = $optimizer;
        try {
            return clone $this;
        } finally {
            $this->optimizerOfClone = null;
        }
    }

    /**
     * A clone has its own clone of the optimizer, so that stepping it leaves the original's rates alone.
     *
     * @mago-expect analysis:missing-return-type With one, a subclass's `__clone` would have to declare it too.
     */
    public function __clone()
    {
        $this->attach($this->optimizerOfClone ?? clone $this->optimizer);
        $this->optimizerOfClone = null;
    }

    /**
     * How many more times it can step, or null if there is no limit.
     *
     * @internal
     */
    public function stepsLeft(): ?int
    {
        return null;
    }

    /**
     * A group's rate at `$epoch`. Most rules scale the current one, so that schedules and other changes compound.
     *
     * @internal
     * @param bool $isFirst whether the schedule starts here, so that `$lr` is not from the epoch before
     */
    protected function rate(int $epoch, int $group, float $lr, bool $isFirst): float
    {
        return $lr;
    }

    /** @internal */
    protected function attach(Optimizer $optimizer): void
    {
        Property::of($this, 'optimizer')->writeInClone($this, $optimizer);
    }

    /** @internal */
    protected function start(int $lastEpoch): void
    {
        Check::atLeast(static::class, -1, ['lastEpoch' => $lastEpoch]);
        TypeCheck::count(max($lastEpoch, 0), static::class . ': lastEpoch');
        foreach ($this->optimizer->paramGroups() as $index => $group) {
            if ($lastEpoch >= 0 && !$group->offsetExists('initialLr')) {
                throw new ArgumentException(
                    static::class . ": lastEpoch is {$lastEpoch}, but group {$index} has no initialLr to go on from",
                );
            }
        }
        $this->moveTo($lastEpoch + 1, isFirst: true);
    }

    /**
     * Starts again from the initial rates.
     *
     * @internal
     */
    protected function restart(): void
    {
        foreach ($this->optimizer->paramGroups() as $index => $group) {
            $group['lr'] = $this->baseLr($index);
        }
        $this->moveTo(0, isFirst: true);
    }

    /** @internal */
    protected function moveTo(int $epoch, bool $isFirst): void
    {
        foreach ($this->optimizer->paramGroups() as $index => $group) {
            $this->baseLrs[$index] ??= TypeCheck::like($group['initialLr'] ??= $group->lr(), 0.0, 'initialLr');
            $group['lr'] = $this->rate($epoch, $index, $group->lr(), $isFirst);
        }
        $this->lastEpoch = $epoch;
        $this->noteRates();
    }

    /** @internal */
    protected function baseLr(int $group): float
    {
        return $this->baseLrs[$group] ?? $this->optimizer->paramGroups()[$group]->lr();
    }

    /** @internal */
    protected function noteRates(): void
    {
        $rate = static fn(ParamGroup $group): float => $group->lr();
        $this->lastLrs = array_map($rate, $this->optimizer->paramGroups());
    }
}
