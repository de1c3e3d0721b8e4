<?php

declare(strict_types=1);

namespace Talario\Optim\LRScheduler;

use Closure;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Optim\PerGroup;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Optim\Optimizer;
use Talario\Tensor;

/** Multiplies the rate by `factor` when a measure has not improved for more than `patience` steps. */
final class ReduceLROnPlateau extends LRScheduler
{
    /** @var PerGroup<float> */
    private readonly PerGroup $minLr;

    /** @var array{best: float, num_bad_epochs: int, cooldown_counter: int} */
    private array $progress;

    /**
     * @param string $mode 'min' if lower is better, or 'max'
     * @param float $threshold the least change that is an improvement
     * @param string $thresholdMode 'rel' if that is a share of the best value, or 'abs'
     * @param int $cooldown how many steps after a cut do not count against the patience
     * @param float|list<float> $minLr
     * @param float $eps a smaller cut than this is not made
     */
    public function __construct(
        Optimizer $optimizer,
        public readonly string $mode = 'min',
        private readonly float $factor = 0.1,
        private readonly int $patience = 10,
        private readonly float $threshold = 1e-4,
        private readonly string $thresholdMode = 'rel',
        private readonly int $cooldown = 0,
        float|array $minLr = 0.0,
        private readonly float $eps = 1e-8,
    ) {
        Check::oneOf(self::class, 'mode', $mode, ['min', 'max']);
        Check::oneOf(self::class, 'thresholdMode', $thresholdMode, ['rel', 'abs']);
        $numbers = [
            'factor' => $factor,
            'patience' => $patience,
            'threshold' => $threshold,
            'cooldown' => $cooldown,
            'eps' => $eps,
        ];
        Check::atLeast(self::class, 0, $numbers);
        if ($factor >= 1) {
            throw new ArgumentException(self::class . ": factor must be below 1, not {$factor}");
        }
        $this->minLr = PerGroup::numbers(self::class, 'minLr', $minLr, $optimizer);
        $this->progress = ['best' => $mode === 'min' ? INF : -INF, 'num_bad_epochs' => 0, 'cooldown_counter' => 0];
        $others = ['mode' => $mode, 'threshold_mode' => $thresholdMode, 'min_lrs' => $this->minLr->given];
        parent::__construct($optimizer, $numbers + $others);
    }

    /** @param float|Tensor|null $metrics the measure, such as a validation loss; it must be given */
    #[Override]
    public function step(float|Tensor|null $metrics = null): void
    {
        if ($metrics === null) {
            throw new ArgumentException(self::class . ': step() needs the value to watch, such as a validation loss');
        }
        $value = $metrics instanceof Tensor ? (float) $metrics->item() : $metrics;
        ['best' => $best, 'num_bad_epochs' => $bad, 'cooldown_counter' => $cooling] = $this->progress;
        [$best, $bad] = $this->improves($value, $best) ? [$value, 0] : [$best, $bad + 1];
        if ($cooling > 0) {
            [$bad, $cooling] = [0, $cooling - 1];
        } elseif ($bad > $this->patience) {
            $this->cut();
            [$bad, $cooling] = [0, $this->cooldown];
        }
        $this->progress = ['best' => $best, 'num_bad_epochs' => $bad, 'cooldown_counter' => $cooling];
        $this->lastEpoch++;
        $this->noteRates();
    }

    #[Override]
    public function stateDict(): array
    {
        return parent::stateDict() + $this->progress;
    }

    #[Override]
    public function prepareLoad(array $stateDict): Closure
    {
        $load = parent::prepareLoad($stateDict);
        $progress = TypeCheck::like(
            array_intersect_key($stateDict, $this->progress),
            $this->progress,
            'loadStateDict: schedule',
        );
        return function () use ($load, $progress): void {
            $load();
            $this->progress = $progress;
        };
    }

    private function improves(float $value, float $best): bool
    {
        $margin = $this->mode === 'min' ? -$this->threshold : $this->threshold;
        $bar = $this->thresholdMode === 'rel' ? $best * (1 + $margin) : $best + $margin;
        return $this->mode === 'min' ? $value < $bar : $value > $bar;
    }

    private function cut(): void
    {
        foreach ($this->optimizer->paramGroups() as $index => $group) {
            $lr = $group->lr();
            $lower = max($lr * $this->factor, $this->minLr->of($index));
            if (($lr - $lower) > $this->eps) {
                $group['lr'] = $lower;
            }
        }
    }
}
