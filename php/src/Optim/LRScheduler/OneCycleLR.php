<?php

declare(strict_types=1);

namespace Talario\Optim\LRScheduler;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Optim\Cycle;
use Talario\Internal\Optim\PerGroup;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Optim\Optimizer;
use Talario\Optim\ParamGroup;

/**
 * The 1cycle policy (Smith and Topin, 2017): the rate rises to `maxLr` and falls far below where it began, while the
 * momentum does the opposite. It steps after every batch.
 */
final class OneCycleLR extends LRScheduler
{
    private readonly int $totalSteps;

    private readonly Cycle $cycle;

    /** @var PerGroup<float> */
    private readonly PerGroup $maxLr;

    /** @var ?array{PerGroup<float>, PerGroup<float>} The lowest and the highest momentum, if it is cycled. */
    private readonly ?array $momentum;

    /**
     * @param float|list<float> $maxLr
     * @param ?int $totalSteps or else `epochs` and `stepsPerEpoch`
     * @param float $pctStart the share of the steps in which the rate rises
     * @param string $annealStrategy 'cos' or 'linear'
     * @param float|list<float> $baseMomentum
     * @param float|list<float> $maxMomentum
     * @param float $divFactor `maxLr` over the first rate
     * @param float $finalDivFactor the first rate over the last
     * @param bool $threePhase whether the rate returns to the first one as fast as it rose, before it falls further
     */
    public function __construct(
        Optimizer $optimizer,
        float|array $maxLr,
        ?int $totalSteps = null,
        ?int $epochs = null,
        ?int $stepsPerEpoch = null,
        float $pctStart = 0.3,
        string $annealStrategy = 'cos',
        bool $cycleMomentum = true,
        float|array $baseMomentum = 0.85,
        float|array $maxMomentum = 0.95,
        private readonly float $divFactor = 25.0,
        private readonly float $finalDivFactor = 1e4,
        bool $threePhase = false,
        int $lastEpoch = -1,
    ) {
        $this->totalSteps = self::total($totalSteps, $epochs, $stepsPerEpoch);
        Check::oneOf(self::class, 'annealStrategy', $annealStrategy, ['cos', 'linear']);
        Check::between(self::class, 0, 1, ['pctStart' => $pctStart]);
        Check::atLeast(self::class, 0, ['divFactor' => $divFactor, 'finalDivFactor' => $finalDivFactor]);
        if (min($divFactor, $finalDivFactor) === 0.0) {
            throw new ArgumentException(self::class . ': neither divFactor nor finalDivFactor can be 0');
        }
        $this->cycle = new Cycle($this->totalSteps, $pctStart, $threePhase, $annealStrategy === 'cos');
        $this->maxLr = PerGroup::numbers(self::class, 'maxLr', $maxLr, $optimizer);
        $lowest = PerGroup::numbers(self::class, 'baseMomentum', $baseMomentum, $optimizer);
        $highest = PerGroup::numbers(self::class, 'maxMomentum', $maxMomentum, $optimizer);
        $this->momentum = $cycleMomentum ? [$lowest, $highest] : null;
        parent::__construct($optimizer, [
            'max_lr' => $this->maxLr->given,
            'total_steps' => $this->totalSteps,
            'pct_start' => $pctStart,
            'anneal_strategy' => $annealStrategy,
            'cycle_momentum' => $cycleMomentum,
            'base_momentum' => $lowest->given,
            'max_momentum' => $highest->given,
            'div_factor' => $divFactor,
            'final_div_factor' => $finalDivFactor,
            'three_phase' => $threePhase,
        ]);
        $this->start($lastEpoch);
    }

    #[Override]
    public function stepsLeft(): int
    {
        return $this->totalSteps - $this->lastEpoch;
    }

    #[Override]
    protected function moveTo(int $epoch, bool $isFirst): void
    {
        if ($epoch > $this->totalSteps) {
            throw new ArgumentException(self::class . ": step {$epoch} is past its totalSteps of {$this->totalSteps}");
        }
        foreach ($this->optimizer->paramGroups() as $index => $group) {
            if ($this->momentum !== null) {
                [$lowest, $highest] = [$this->momentum[0]->of($index), $this->momentum[1]->of($index)];
                self::setMomentum($group, $this->cycle->at($epoch, $highest, $lowest, $highest));
            }
            if ($isFirst) {
                $group['initialLr'] = $this->maxLr->of($index) / $this->divFactor;
            }
        }
        parent::moveTo($epoch, $isFirst);
    }

    #[Override]
    protected function rate(int $epoch, int $group, float $lr, bool $isFirst): float
    {
        $peak = $this->maxLr->of($group);
        return $this->cycle->at(
            $epoch,
            $peak / $this->divFactor,
            $peak,
            ($peak / $this->divFactor) / $this->finalDivFactor,
        );
    }

    private static function setMomentum(ParamGroup $group, float $momentum): void
    {
        if ($group->offsetExists('betas')) {
            $group['betas'] = array_replace(TypeCheck::like($group['betas'], [], 'betas'), [$momentum]);
        } elseif ($group->offsetExists('momentum')) {
            $group['momentum'] = $momentum;
        } else {
            throw new ArgumentException(self::class . ': the optimizer has no momentum; pass cycleMomentum: false');
        }
    }

    private static function total(?int $totalSteps, ?int $epochs, ?int $stepsPerEpoch): int
    {
        $factors = $totalSteps === null
            ? ['epochs' => $epochs, 'stepsPerEpoch' => $stepsPerEpoch]
            : ['totalSteps' => $totalSteps];
        if (in_array(null, $factors, true)) {
            throw new ArgumentException(self::class . ': it needs totalSteps, or both epochs and stepsPerEpoch');
        }
        /** @var array<string, int> $factors */
        Check::atLeast(self::class, 1, $factors);
        return TypeCheck::count(array_product($factors), self::class . ': totalSteps');
    }
}
