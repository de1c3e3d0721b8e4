<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Talario\Exception\NonFiniteException;
use Talario\Training\History;

/**
 * One call of `Trainer::fit`.
 *
 * @internal
 */
final class Run
{
    private readonly Position $position;

    /** The name of the measure that a plateau schedule goes by. */
    private readonly string $watched;

    public function __construct(
        private readonly Task $task,
        private readonly Descent $descent,
        private readonly Plan $plan,
        private readonly ?Stopper $stopper,
        private readonly ?Keeper $keeper,
        private readonly Reporter $reporter,
    ) {
        $this->watched = $descent->pacing->watched($plan->named(['loss' => 'min'] + $task->metrics->modes));
        $this->position = $keeper?->resume() ?? new Position();
        $epochs = $plan->epochs - count($this->position->epochs);
        $descent->pacing->expectToLast($epochs, ($epochs * $plan->batches) - $this->position->meter->batches);
    }

    /** @param Closure(History): mixed $onEpoch */
    public function finish(Closure $onEpoch): History
    {
        try {
            $this->train($onEpoch);
        } catch (NonFiniteException $error) {
            $this->restoreBest();
            throw $this->reporter->diverged($error, $this->keeper?->savedStep);
        } finally {
            $this->reporter->clear();
        }
        $this->restoreBest();
        $this->task->model->eval();
        $history = $this->history();
        $this->reporter->finished($history);
        return $history;
    }

    /** @param Closure(History): mixed $onEpoch */
    private function train(Closure $onEpoch): void
    {
        $goesOn = $this->hasEpochsLeft();
        while ($goesOn) {
            $epoch = new Epoch($this->task, $this->plan, $this->position, $this->reporter);
            $epoch->train($this->descent, $this->keeper);
            $this->record($epoch->measure());
            // Before the save, so that the checkpoint has what the caller changes.
            $goesOn = $onEpoch($this->history()) !== false && $this->hasEpochsLeft();
            if (!$goesOn || $this->keeper?->isDue($this->position) === true) {
                $this->keeper?->save($this->position);
            }
        }
    }

    /** @param array<string, float> $measures */
    private function record(array $measures): void
    {
        $this->position->epochs[] = $measures;
        $this->position->meter = new LossMeter();
        $this->descent->pacing->afterEpoch($measures[$this->watched]);
        $this->stopper?->review($this->position, $this->task->model);
        $this->reporter->epochEnded(count($this->position->epochs), $this->plan->epochs, $measures);
    }

    private function restoreBest(): void
    {
        if ($this->position->bestWeights !== null) {
            $this->task->model->loadStateDict($this->position->bestWeights);
        }
    }

    private function hasEpochsLeft(): bool
    {
        return count($this->position->epochs) < $this->plan->epochs && !$this->history()->stoppedEarly;
    }

    private function history(): History
    {
        $isOver = $this->stopper?->isOutOfPatience($this->position) === true;
        return new History($this->position->epochs, $this->position->bestEpoch, $isOver);
    }
}
