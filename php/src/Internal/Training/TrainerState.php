<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * A training run's progress, as its checkpoint records it.
 *
 * @internal
 */
final class TrainerState
{
    /** @var list<array<string, float>> The measures of each finished epoch. */
    public array $history = [];

    /** The loss of the current epoch so far. */
    public LossMeter $meter;

    /** The generator's state at the start of the current epoch, from which a resumed run draws the same order. */
    public Tensor $epochGenerator;

    /** The learning rate at the start of the current epoch. */
    public float $lr = 0.0;

    public ?int $bestEpoch = null;

    /** @var ?array<string, Tensor> */
    public ?array $bestWeights = null;

    public function __construct()
    {
        [$this->meter, $this->epochGenerator] = [new LossMeter(), Engine::getRngState()];
    }

    /** @return array<string, mixed> */
    public function export(): array
    {
        return [
            'history' => $this->history,
            'best_epoch' => $this->bestEpoch ?? 0,
            'batches' => $this->meter->batches,
            'samples' => $this->meter->samples,
            'loss_sum' => $this->meter->sum,
            'lr' => $this->lr,
            'epoch_generator' => $this->epochGenerator,
        ];
    }

    /** How many steps the run has taken, given the number of batches in an epoch. */
    public function steps(int $batches): int
    {
        return (count($this->history) * $batches) + $this->meter->batches;
    }

    /** @param array<array-key, mixed> $saved */
    public static function import(array $saved, int $batches): self
    {
        $state = new self();
        /** @var array{history: array<mixed>, best_epoch: int, batches: int, samples: int, loss_sum: float, lr: float, epoch_generator: Tensor} $saved */
        $saved = TypeCheck::like($saved, $state->export(), 'position');
        $state->history = array_map(self::measures(...), array_values($saved['history']));
        foreach (['best_epoch' => count($state->history), 'batches' => $batches - 1] as $key => $most) {
            if (TypeCheck::count($saved[$key], "position[{$key}]") > $most) {
                throw new ArgumentException("position[{$key}] must be at most {$most}, not {$saved[$key]}");
            }
        }
        $state->bestEpoch = $saved['best_epoch'] > 0 ? $saved['best_epoch'] : null;
        $samples = TypeCheck::count($saved['samples'], 'position[samples]');
        $state->meter = new LossMeter($saved['loss_sum'], $samples, $saved['batches']);
        $state->epochGenerator = TypeCheck::tensor($saved['epoch_generator'], $state->epochGenerator, 'position');
        $state->lr = $saved['lr'];
        return $state;
    }

    /** @return array<string, float> */
    private static function measures(mixed $saved): array
    {
        $measures = TypeCheck::like($saved, [], 'an epoch');
        /** @var array<string, float> */
        return array_combine(array_keys($measures), TypeCheck::floats($measures, 'an epoch'));
    }
}
