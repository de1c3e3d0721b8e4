<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Generator;
use Talario\Engine;
use Talario\Exception\NonFiniteException;
use Talario\Tensor;

/**
 * One pass over the training set, or what a checkpoint left of it.
 *
 * @internal
 */
final class Epoch
{
    private const ADVICE = 'Lower the learning rate, clip the gradients, or check the data for NAN and huge values.';

    private readonly int $number;
    private readonly LossMeter $meter;

    public function __construct(
        private readonly Task $task,
        private readonly Plan $plan,
        private readonly Position $position,
        private readonly Reporter $reporter,
    ) {
        [$this->number, $this->meter] = [count($position->epochs) + 1, $position->meter];
    }

    public function train(Descent $descent, ?Keeper $keeper): void
    {
        if ($this->meter->batches === 0) {
            [$this->position->epochGenerator, $this->position->lr] = [Engine::getRngState(), $descent->lr()];
        }
        $this->task->model->train();
        $this->reporter->epochStarts($this->meter);
        foreach ($this->batches() as [$samples, $labels]) {
            $loss = $this->task->loss(($this->task->model)($samples), $labels);
            $this->meter->add($loss, count($samples));
            $descent->step($loss);
            $this->afterStep($keeper);
        }
    }

    /**
     * Its row of the history.
     *
     * @return array<string, float>
     */
    public function measure(): array
    {
        [$plan, $measures] = [$this->plan, ['loss' => $this->meter->read()]];
        if ($plan->validation !== null || $this->task->metrics->modes !== []) {
            $measures += $plan->named($this->task->evaluate($plan->validation ?? $plan->train, $plan->batchSize));
        }
        $loss = $measures['val_loss'] ?? 0.0;
        if (!is_finite($loss)) {
            throw new NonFiniteException(sprintf(
                'fit: the validation loss is %s after epoch %d.'
                . ' Check the validation set for NAN and huge values, or lower the learning rate.',
                var_export($loss, true),
                $this->number,
            ));
        }
        return $measures + ['lr' => $this->position->lr];
    }

    /** @return Generator<int, array{Tensor, ?Tensor}> */
    private function batches(): Generator
    {
        [$done, $generator] = [$this->meter->batches, Engine::getRngState()];
        // The order is drawn as it was when the epoch began, and the generator then goes back to where it had come.
        Engine::setRngState($this->position->epochGenerator);
        $batches = $this->plan->train->batches($this->plan->batchSize, $this->plan->shuffle, $this->plan->dropLast);
        for ($skipped = 0; $skipped < $done; $skipped++) {
            $batches->next();
            Engine::setRngState($generator);
        }
        yield from $batches;
    }

    private function afterStep(?Keeper $keeper): void
    {
        if ($this->meter->batches === $this->plan->batches) {
            // This step is saved with the epoch's measures.
            $this->expectFiniteWeights();
        } elseif ($keeper?->isDue($this->position) === true) {
            $this->expectFiniteWeights();
            $keeper->save($this->position);
        } elseif ($this->meter->isFull() || $this->reporter->wantsLoss()) {
            $this->expectFiniteLosses();
        }
    }

    private function expectFiniteLosses(): void
    {
        $this->meter->read();
        if ($this->meter->failure !== null) {
            [$step, $loss] = $this->meter->failure;
            throw $this->divergence('the loss is ' . var_export($loss, true) . ' at', $step);
        }
        $this->reporter->progress($this->number, $this->plan, $this->meter);
    }

    /** A finite loss can have gradients that are not, and the next loss would show that too late for a checkpoint. */
    private function expectFiniteWeights(): void
    {
        $this->expectFiniteLosses();
        $name = $this->task->nonFiniteParameter();
        if ($name !== null) {
            throw $this->divergence("the parameter '{$name}' is not finite after", $this->meter->batches);
        }
    }

    private function divergence(string $what, int $step): NonFiniteException
    {
        return new NonFiniteException(
            "fit: {$what} epoch {$this->number}, step {$step} of {$this->plan->batches}. " . self::ADVICE,
        );
    }
}
