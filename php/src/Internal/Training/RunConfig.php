<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Support\Check;
use Talario\Internal\Training\Distributed\Team;
use Talario\Training\EarlyStopping;

/**
 * The data of a training run, when it ends, where it is saved, and which processes share it.
 *
 * @internal
 */
final class RunConfig
{
    /** How many batches an epoch has, or 0 if that is not known. */
    public readonly int $batches;

    /**
     * @param float $tolerance scikit-learn's `tol`: an improvement by no more than this counts against the patience,
     *     although that epoch becomes the best
     * @param ?int $checkpointEvery how many steps lie between saves, if not an epoch
     * @param ?int $shards how many parts a batch is cut into, if not those of the checkpoint or the default
     */
    public function __construct(
        public readonly BatchSource $train,
        public readonly ?BatchSource $validation = null,
        public readonly int $epochs = 1,
        public readonly ?EarlyStopping $earlyStopping = null,
        public readonly float $tolerance = 0.0,
        public readonly ?string $checkpoint = null,
        public readonly ?int $checkpointEvery = null,
        public readonly Team $team = new Team(),
        public readonly ?int $shards = null,
    ) {
        Check::atLeast('fit', 1, [
            'epochs' => $epochs,
            'checkpointEvery' => $checkpointEvery ?? 1,
            'shards' => $shards ?? 1,
        ]);
        if ($checkpoint === null && $checkpointEvery !== null) {
            throw new ArgumentException('fit: checkpointEvery needs a checkpoint to write to');
        }
        $this->batches = count($train);
        if ($checkpoint !== null && $this->batches === 0) {
            throw new ArgumentException(
                'fit: a checkpoint needs to know how long an epoch is; make the data Countable',
            );
        }
    }

    /**
     * Gives an evaluation's measures their names in the history, which start with `val_` if there is a validation set.
     *
     * @template T
     * @param array<string, T> $measures
     * @return array<string, T>
     */
    public function prefixed(array $measures): array
    {
        $name = fn(string $name): string => $this->validation === null ? $name : "val_{$name}";
        return array_combine(array_map($name, array_keys($measures)), $measures);
    }

    /**
     * What a resumed run must have in common with the first. This reads all of the data.
     *
     * @param bool $sampled whether to describe the data as the oldest checkpoints do
     * @return array<string, mixed>
     */
    public function setup(bool $sampled = false): array
    {
        $describe = static fn(?BatchSource $source): ?array => $sampled && $source instanceof DatasetBatches
            ? Fingerprint::sampled($source->data)
            : $source?->fingerprint();
        return (
            ['train' => $describe($this->train), 'validation' => $describe($this->validation)]
            + $this->train->settings()
        );
    }
}
