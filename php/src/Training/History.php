<?php

declare(strict_types=1);

namespace Talario\Training;

use Countable;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Training\LossCurve;

/** What `Trainer::fit` measured. Epochs are numbered from 1. */
final class History implements Countable
{
    /**
     * @internal
     * @param list<array<string, float>> $epochs `loss`, `lr`, and any `val_loss` and metrics, of each epoch
     * @param ?int $bestEpoch with early stopping, the epoch that last improved
     * @param bool $stoppedEarly whether early stopping ran out of patience
     */
    public function __construct(
        public readonly array $epochs,
        public readonly ?int $bestEpoch = null,
        public readonly bool $stoppedEarly = false,
    ) {}

    #[Override]
    public function count(): int
    {
        return count($this->epochs);
    }

    /**
     * The measures of the latest epoch.
     *
     * @return array<string, float>
     */
    public function last(): array
    {
        return $this->epochs[count($this) - 1] ?? [];
    }

    /**
     * One measure at each epoch. It is NAN where it was not taken, as before a run was resumed with a new metric.
     *
     * @return list<float>
     */
    public function column(string $name): array
    {
        $names = array_keys(array_merge(...$this->epochs));
        if (!in_array($name, $names, true)) {
            throw new ArgumentException("the history has no '{$name}', only " . implode(', ', $names));
        }
        return array_map(static fn(array $epoch): float => $epoch[$name] ?? NAN, $this->epochs);
    }

    /** The training and validation loss by epoch, as an image that can be saved or put into a page. */
    public function toSvg(string $title = 'Loss'): string
    {
        $names = array_intersect_key(['loss' => 'training', 'val_loss' => 'validation'], $this->last());
        $lines = array_combine($names, array_map($this->column(...), array_keys($names)));
        return (new LossCurve($lines))->svg($title, $this->bestEpoch);
    }
}
