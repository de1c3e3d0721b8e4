<?php

declare(strict_types=1);

namespace Talario\Optim\LRScheduler;

use Closure;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Optim\Optimizer;

/** Runs schedules one after another, such as a warm-up and then a decay. Each starts from the initial rate. */
final class SequentialLR extends LRScheduler
{
    /** The constructor reaches `lastEpoch` by taking every step, so that is limited. A state dict has no such limit. */
    private const MAX_REPLAYED = 1_000_000;

    /** @var list<LRScheduler> */
    private array $schedulers;

    /** @var list<int> */
    private readonly array $milestones;

    /**
     * @param list<LRScheduler> $schedulers
     * @param list<int> $milestones the step at which each schedule after the first takes over
     */
    public function __construct(Optimizer $optimizer, array $schedulers, array $milestones, int $lastEpoch = -1)
    {
        Check::between(self::class, -1, self::MAX_REPLAYED, ['lastEpoch' => $lastEpoch]);
        $member = static fn(mixed $scheduler): LRScheduler => self::member($scheduler, $optimizer);
        $this->schedulers = array_map($member, array_values($schedulers));
        $this->milestones = self::milestones($milestones, count($schedulers));
        parent::__construct($optimizer, ['_milestones' => $this->milestones]);
        $this->restart();
        while ($this->lastEpoch <= $lastEpoch) {
            $this->step();
        }
    }

    #[Override]
    public function stateDict(): array
    {
        $states = array_map(static fn(LRScheduler $scheduler): array => $scheduler->stateDict(), $this->schedulers);
        return parent::stateDict() + ['_schedulers' => $states];
    }

    #[Override]
    public function prepareLoad(array $stateDict): Closure
    {
        $example = array_fill(0, count($this->schedulers), []);
        $states = TypeCheck::like($stateDict['_schedulers'] ?? null, $example, 'loadStateDict: schedule[_schedulers]');
        $loads = [parent::prepareLoad(['_schedulers' => $this->stateDict()['_schedulers'] ?? []] + $stateDict)];
        foreach ($this->schedulers as $index => $scheduler) {
            $loads[] = $scheduler->prepareLoad($states[$index] ?? []);
        }
        return static function () use ($loads): void {
            foreach ($loads as $load) {
                $load();
            }
        };
    }

    #[Override]
    protected function attach(Optimizer $optimizer): void
    {
        parent::attach($optimizer);
        $clone = static fn(LRScheduler $scheduler): LRScheduler => $scheduler->cloneFor($optimizer);
        $this->schedulers = array_map($clone, $this->schedulers);
    }

    #[Override]
    protected function restart(): void
    {
        $this->moveTo(0, isFirst: true);
    }

    #[Override]
    protected function moveTo(int $epoch, bool $isFirst): void
    {
        $passed = array_filter($this->milestones, static fn(int $milestone): bool => $milestone <= $epoch);
        $scheduler = $this->schedulers[count($passed)];
        $isFirst || in_array($epoch, $passed, true) ? $scheduler->restart() : $scheduler->step();
        $this->lastEpoch = $epoch;
        $this->noteRates();
    }

    private static function member(mixed $scheduler, Optimizer $optimizer): LRScheduler
    {
        if (!$scheduler instanceof LRScheduler || $scheduler instanceof ReduceLROnPlateau) {
            throw new ArgumentException(self::class . ': it cannot step ' . get_debug_type($scheduler));
        }
        if ($scheduler->optimizer !== $optimizer) {
            throw new ArgumentException(self::class . ': its ' . $scheduler::class . ' is for another optimizer');
        }
        return $scheduler;
    }

    /**
     * @param array<mixed> $given
     * @return list<int>
     */
    private static function milestones(array $given, int $schedulers): array
    {
        if (count($given) !== ($schedulers - 1)) {
            throw new ArgumentException(sprintf(
                '%s: it needs one more schedule than milestones, not %d and %d',
                self::class,
                $schedulers,
                count($given),
            ));
        }
        $milestones = [];
        foreach (array_keys($given) as $key) {
            $milestone = TypeCheck::like($given[$key], 0, self::class . ": milestones[{$key}]");
            Check::atLeast(self::class, max([0, ...$milestones]), ["milestones[{$key}]" => $milestone]);
            $milestones[] = $milestone;
        }
        return $milestones;
    }
}
