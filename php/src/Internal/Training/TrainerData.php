<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use ArrayAccess;
use Generator;
use Talario\Data\DataLoader;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Loading\Batcher;
use Talario\Internal\Loading\Columns;
use Talario\Internal\Loading\DatasetSamples;
use Talario\Internal\Loading\ImageSamples;
use Talario\Internal\Loading\MapBatcher;
use Talario\Internal\Loading\Samples;
use Talario\Internal\Loading\SubsetSamples;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Turns what a `Trainer` is given into batches. All data is matched to the columns and classes of the first training set.
 *
 * @internal
 * @psalm-type Data = Dataset|ArrayAccess<int, mixed>|iterable<mixed>
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each kind of data is matched in its own way.
 */
final class TrainerData
{
    private ?DatasetEncoder $encoder = null;

    /** The inputs of the training table, if it had named ones. */
    private ?Columns $columns = null;

    /** @var ?list<string> The classes of the training folder. */
    private ?array $folderClasses = null;

    /** What split the batches of the last training set. */
    private ?ForwardSignature $trained = null;

    /** Whether what is read now is the first training set. */
    private bool $isLearning = false;

    /** @param Data $data */
    public function training(
        Evaluator $evaluator,
        mixed $data,
        int $batchSize,
        bool $shuffle,
        bool $dropLast,
    ): BatchSource {
        $this->isLearning = true;
        try {
            return $this->batches($evaluator, $data, 'fit: the training set', $batchSize, $shuffle, $dropLast);
        } finally {
            $this->isLearning = false;
        }
    }

    /** @param Data $data */
    public function batches(
        Evaluator $evaluator,
        mixed $data,
        string $subject,
        int $batchSize,
        bool $shuffle = false,
        bool $dropLast = false,
    ): BatchSource {
        $withoutLabels = match (true) {
            $evaluator->criterion->needsLabels() => "{$subject} has no labels, but the loss takes them. An autoencoder"
                . ' takes its samples as labels too, and a loss of one argument needs none',
            $evaluator->metrics->modes !== [] => "{$subject} has no labels, but the metrics take them",
            default => null,
        };
        if ($data instanceof Dataset && count($data) === 0) {
            throw new ArgumentException("{$subject} has no samples");
        }
        if ($data instanceof Dataset && $data->label() === null && $withoutLabels !== null) {
            throw new ArgumentException($withoutLabels);
        }
        if ($data instanceof Dataset && $this->inputs($evaluator->model, $data) === null) {
            $encoder = $this->encoderOf($data);
            InputChecks::expectExactIds($evaluator->model, $data, $encoder, $subject);
            $batches = new DatasetBatches($data, $encoder, $batchSize, $shuffle, $dropLast);
            $this->expectEveryClass($evaluator, $data, $subject);
            if ($this->isLearning) {
                $this->trained = new ForwardSignature($evaluator->model);
                $this->trained->lastInputs = 1;
            }
            return $batches;
        }
        $loader = $data instanceof DataLoader
            ? $data
            : new DataLoader($data, $batchSize, $shuffle, dropLast: $dropLast);
        if ($withoutLabels === null) {
            InputChecks::expectNoRowsOfNumbers($evaluator->model, $data, $subject);
        }
        $forward = $this->signature($evaluator->model, $loader->batcher(), $withoutLabels !== null);
        $this->trained = $this->isLearning ? $forward : $this->trained;
        return new LoaderBatches(
            $this->match($loader->batcher(), $evaluator, $subject),
            $forward,
            $subject,
            $withoutLabels,
        );
    }

    /**
     * The batches to predict for. Their labels may be missing or unknown.
     *
     * @param Data $data
     * @return Generator<Batch>
     */
    public function samples(Evaluator $evaluator, mixed $data, int $batchSize): Generator
    {
        $data = $data instanceof Tensor ? Dataset::fromTensors($data) : $data;
        if ($data instanceof Dataset && $this->inputs($evaluator->model, $data) === null) {
            InputChecks::expectExactIds($evaluator->model, $data, $this->encoder, 'predict: the data');
            $data = $this->encoder?->samples($data) ?? $data;
            // An empty dataset is run as one empty batch, because only the model knows the shape of its outputs.
            $batches = count($data) === 0
                ? [[$data->samples()->to(Engine::defaultDevice())]]
                : $data->batches($batchSize);
            foreach ($batches as [$samples]) {
                yield new Batch([$samples], null, count($samples));
            }
            return;
        }
        $batcher = ($data instanceof DataLoader ? $data : new DataLoader($data, $batchSize))->batcher();
        if ($batcher instanceof MapBatcher && $batcher->order->forEvaluation()->isRandom()) {
            throw new ArgumentException('predict: with a random sampler, no output could be matched to its sample');
        }
        InputChecks::expectNoRowsOfNumbers($evaluator->model, $data, 'predict: the data');
        $forward = $this->signature($evaluator->model, $batcher, needsLabels: false);
        $batcher = $this->match($batcher, $evaluator, subject: null);
        foreach ((new LoaderBatches($batcher, $forward, 'predict: the data', null))->inOrder() as $shards) {
            yield $shards->whole();
        }
    }

    /** @param ?string $subject null if the labels are not wanted */
    private function match(Batcher $batcher, Evaluator $evaluator, ?string $subject): Batcher
    {
        if (!$batcher instanceof MapBatcher) {
            return $batcher;
        }
        $match = fn(Samples $samples): Samples => match (true) {
            $samples instanceof ImageSamples && $subject !== null => $this->matchFolder($samples, $subject),
            // A collate function gets a table's cells as they are.
            $samples instanceof DatasetSamples && $batcher->collate === null => $this->matchTable(
                $samples,
                $evaluator,
                $subject,
            ),
            default => $samples,
        };
        $samples = $batcher->samples;
        return $batcher->over(
            $samples instanceof SubsetSamples
                ? new SubsetSamples($match($samples->whole), $samples->positions)
                : $match($samples),
        );
    }

    private function matchFolder(ImageSamples $images, string $subject): ImageSamples
    {
        $this->folderClasses ??= $this->isLearning ? $images->classes : null;
        return $images->numberedAs($this->folderClasses ?? $images->classes, $subject);
    }

    private function matchTable(DatasetSamples $samples, Evaluator $evaluator, ?string $subject): DatasetSamples
    {
        $columns = $samples->columns ?? $this->inputs($evaluator->model, $samples->data);
        $data = $columns?->select($samples->data) ?? $samples->data;
        if ($subject === null) {
            return new DatasetSamples($this->encoder?->samples($data) ?? $data, $columns);
        }
        if ($this->isLearning && $this->encoder === null) {
            $this->columns = $columns;
        }
        $encoded = new DatasetSamples($this->encoderOf($data)->encode($data, keepsColumns: true), $columns);
        $this->expectEveryClass(
            $evaluator,
            $data,
            $subject,
            new DataLoader($data->head(1), columns: $columns?->inputs),
        );
        return $encoded;
    }

    /** The columns for a model that takes several tensors: those of its training, or else its parameters' names. */
    private function inputs(Module $model, Dataset $data): ?Columns
    {
        $forward = new ForwardSignature($model);
        if ($this->columns !== null || count($forward->required) <= 1) {
            return $this->columns;
        }
        $present = array_diff(array_intersect($forward->names, array_keys($data->schema())), [$data->label()]);
        return new Columns(array_unique([...$forward->required, ...$present]));
    }

    private function signature(Module $model, Batcher $batcher, bool $needsLabels): ForwardSignature
    {
        $samples = $batcher instanceof MapBatcher && $batcher->collate === null ? $batcher->samples : null;
        $whole = $samples instanceof SubsetSamples ? $samples->whole : $samples;
        $isLabelled = $needsLabels || $whole instanceof DatasetSamples || $whole instanceof ImageSamples;
        return new ForwardSignature($model, $isLabelled, $this->trained?->lastInputs);
    }

    private function encoderOf(Dataset $data): DatasetEncoder
    {
        return $this->isLearning
            ? ($this->encoder ??= new DatasetEncoder($data))
            : $this->encoder ?? new DatasetEncoder($data);
    }

    /** Without a training set, a table numbers its own classes. That is right only if it has them all. */
    private function expectEveryClass(
        Evaluator $evaluator,
        Dataset $data,
        string $subject,
        ?DataLoader $first = null,
    ): void {
        if ($this->isLearning || !$data->source() instanceof FrameSource || $this->encoder?->classes !== null) {
            return;
        }
        $found = count($data->classes() ?? []);
        $outputs = $found === 0 ? null : $evaluator->predict($this->samples($evaluator, $first ?? $data->head(1), 1));
        $wanted = $outputs === null ? 0 : max(2, $outputs->numel());
        if ($found !== $wanted) {
            throw new ArgumentException(
                "{$subject} has {$found} classes and the model has {$wanted}, and the trainer has not seen how they"
                . ' were numbered; pass $data->materialize($classes) with the classes of the training set',
            );
        }
    }
}
