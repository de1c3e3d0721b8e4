<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\NN\Utils;
use Talario\Optim\LRScheduler\LRScheduler;
use Talario\Optim\LRScheduler\ReduceLROnPlateau;
use Talario\Optim\Optimizer;
use Talario\Optim\ParamGroup;
use Talario\Tensor;

/**
 * The update that follows a backward pass: gradient clipping, the optimizer and the schedule.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Clipping and the schedule are optional.
 */
final class OptimizerStep
{
    /** Whether the schedule steps after each batch, or else after each epoch. */
    private readonly bool $schedulesEachStep;

    public function __construct(
        public readonly Optimizer $optimizer,
        public readonly ?LRScheduler $scheduler = null,
        private readonly string $interval = 'auto',
        private readonly ?float $clipGradNorm = null,
        private readonly ?float $clipGradValue = null,
    ) {
        $intervals = $scheduler instanceof ReduceLROnPlateau ? ['auto', 'epoch'] : ['auto', 'epoch', 'step'];
        Check::oneOf('Trainer', 'schedulerInterval', $interval, $intervals);
        Check::atLeast('Trainer', 0, ['clipGradNorm' => $clipGradNorm ?? 0, 'clipGradValue' => $clipGradValue ?? 0]);
        if (($scheduler->optimizer ?? $optimizer) !== $optimizer) {
            throw new ArgumentException('Trainer: the scheduler is for another optimizer');
        }
        $this->schedulesEachStep = $interval === 'auto' ? $scheduler?->stepsLeft() !== null : $interval === 'step';
    }

    public function take(): void
    {
        if ($this->clipGradValue !== null) {
            Utils::clipGradValue_($this->optimizer->parameters(), $this->clipGradValue);
        }
        if ($this->clipGradNorm !== null) {
            Utils::clipGradNorm_($this->optimizer->parameters(), $this->clipGradNorm);
        }
        $this->optimizer->step();
        if ($this->schedulesEachStep) {
            $this->scheduler?->step();
        }
    }

    public function afterEpoch(float $watched): void
    {
        if ($this->scheduler instanceof ReduceLROnPlateau) {
            $this->scheduler->step($watched);
        } elseif (!$this->schedulesEachStep) {
            $this->scheduler?->step();
        }
    }

    /**
     * The measure that a plateau schedule watches: the loss, or in mode 'max' the first metric that should rise.
     *
     * @param array<string, ?string> $modes which way is better for each measure, the loss first
     */
    public function watched(array $modes): string
    {
        $wantsMore = $this->scheduler instanceof ReduceLROnPlateau && $this->scheduler->mode === 'max';
        return (
            array_key_first($wantsMore ? array_diff($modes, ['min']) : $modes) ?? throw new ArgumentException(
                "fit: a plateau schedule in mode 'max' needs a metric to watch",
            )
        );
    }

    /** Refuses a schedule that would run out before the run ends. */
    public function expectToLast(int $epochs, int|float $steps): void
    {
        [$left, $needed] = [$this->scheduler?->stepsLeft(), $this->schedulesEachStep ? $steps : $epochs];
        if ($left !== null && $left < $needed) {
            throw new ArgumentException("fit: the schedule has {$left} steps left, but the run needs {$needed}");
        }
    }

    /**
     * The same step with its own optimizer and schedule, for a copy of the model.
     *
     * @param array<int, Tensor> $copies each parameter's copy, by the original's object id
     */
    public function cloneFor(array $copies): self
    {
        $optimizer = $this->optimizer->cloneFor($copies);
        $scheduler = $this->scheduler?->cloneFor($optimizer);
        return new self($optimizer, $scheduler, $this->interval, $this->clipGradNorm, $this->clipGradValue);
    }

    /** The first trained parameter that holds a NaN or an infinity. */
    public function nonFiniteParameter(): ?Tensor
    {
        $trained = array_values(array_filter(
            $this->optimizer->parameters(),
            static fn(Tensor $each): bool => $each->requiresGrad(),
        ));
        // Sums are the cheapest check, and are read together. One that is not finite may only have overflowed.
        $sum = static fn(Tensor $parameter): Tensor => $parameter->detach()->sum()->to(Engine::defaultDevice());
        /** @var list<float> $sums */
        $sums = $trained === [] ? [] : Tensor::stack(array_map($sum, $trained))->toArray();
        foreach ($trained as $index => $parameter) {
            if (!is_finite($sums[$index]) && !$parameter->isfinite()->all()->item()) {
                return $parameter;
            }
        }
        return null;
    }

    /** @return array<string, ?float> */
    public function clipping(): array
    {
        return ['clipGradNorm' => $this->clipGradNorm, 'clipGradValue' => $this->clipGradValue];
    }

    public function lr(): float
    {
        return $this->optimizer->paramGroups()[0]->lr();
    }

    /**
     * What a resumed run must have in common with the first. Loading the optimizer would overwrite a new setting.
     *
     * @return array<string, mixed>
     */
    public function setup(): array
    {
        return [
            'optimizer' => get_debug_type($this->optimizer),
            'groups' => array_map(
                static fn(ParamGroup $group): array => $group->given,
                $this->optimizer->paramGroups(),
            ),
            'scheduler' => get_debug_type($this->scheduler),
            'schedulesEachStep' => $this->schedulesEachStep,
        ];
    }
}
