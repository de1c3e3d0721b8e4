<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use SplFileInfo;
use Talario\Data\DataLoader;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Metrics\Accuracy;
use Talario\Internal\Support\Check;
use Talario\Tensor;
use Talario\Training\History;

/**
 * A classifier that gives each text or image one label.
 *
 * @internal
 * @template M of ClassificationModel
 * @extends TunableModel<M>
 */
abstract class PublishedClassifier extends TunableModel
{
    /** @param M $model */
    protected function __construct(
        Repository $repository,
        Loader $loader,
        ClassificationModel $model,
        LabelEncoder $labels,
    ) {
        parent::__construct($repository, $loader, $model, $labels);
    }

    /**
     * @param Dataset|iterable<array-key, string|SplFileInfo> $inputs
     * @param ?string $column a dataset's column of inputs, if it has several of text
     * @return array<array-key, bool|int|float|string> each input's label, under its key
     */
    public function predict(Dataset|iterable $inputs, int $batchSize = 32, ?string $column = null): array
    {
        $predict = fn(array $some): array => $this->labels->decode($this->logits($some, $batchSize)->argmax(1));
        return TaskInputs::map($inputs, $column, $predict);
    }

    /**
     * A multi-label model, or one with a single output, gives each class its own sigmoid. A regression model gives its
     * outputs as they are.
     *
     * @param Dataset|iterable<array-key, string|SplFileInfo> $inputs
     * @return array<array-key, array<array-key, float>> under each input's key, the probabilities by class, the likeliest first
     */
    public function predictProba(
        Dataset|iterable $inputs,
        ?int $topK = null,
        int $batchSize = 32,
        ?string $column = null,
    ): array {
        Check::atLeast('predictProba', 1, ['topK' => $topK ?? 1]);
        $predict = fn(array $some): array => $this->probabilities($this->logits($some, $batchSize), $topK);
        return TaskInputs::map($inputs, $column, $predict);
    }

    /** The accuracy on a labelled dataset. A label that the model does not know counts as a miss. */
    public function score(Dataset $data, int $batchSize = 32, ?string $column = null): float
    {
        TaskInputs::expectLabelled($data);
        $predict = fn(array $some): Tensor => $this->logits($some, $batchSize)->argmax(1);
        $predicted = Tensor::cat(TextColumns::map($data, TaskInputs::column($data, $column), $predict));
        return Accuracy::of($this->labels->encode($data, unknown: count($this->labels)), $predicted);
    }

    /**
     * The logits, in the order of the inputs.
     *
     * @param non-empty-array<array-key, mixed> $inputs
     */
    abstract protected function run(array $inputs, int $batchSize): Tensor;

    /** @param Closure(Dataset, LabelEncoder): (Dataset|DataLoader) $prepare makes the samples and labels that the model trains on */
    protected function tune(
        Dataset $data,
        ?Dataset $validation,
        Closure $prepare,
        int $epochs,
        int $batchSize,
        float $lr,
        bool $freezeBody,
        ?int $shards,
    ): History {
        $tuning = new FineTuning(count($data), $epochs, $batchSize, $lr, $freezeBody, $shards);
        $found = LabelEncoder::fit($data);
        $labels = ($this->labels->includes($found) ? $this->labels : $found)->expectSeveral();
        $train = $prepare($data, $labels);
        $validation = $validation === null ? null : $prepare($validation, $labels);
        return $this->train($tuning, $labels, $train, $validation, ['accuracy']);
    }

    /** @param array<array-key, mixed> $inputs */
    private function logits(array $inputs, int $batchSize): Tensor
    {
        assert($inputs !== [], 'a chunk of the inputs is never empty');
        Check::atLeast('a batch', 1, ['batchSize' => $batchSize]);
        return $this->infer(fn(): Tensor => $this->run($inputs, $batchSize));
    }

    /** @return list<array<array-key, float>> */
    private function probabilities(Tensor $logits, ?int $topK): array
    {
        $problem = $this->config()->string('problem_type', '');
        $scores = match (true) {
            $problem === 'regression' => $logits,
            $problem === 'multi_label_classification', $logits->size(1) === 1 => $logits->sigmoid(),
            default => $logits->softmax(1),
        };
        [$best, $places] = $scores->topk(min($topK ?? PHP_INT_MAX, $logits->size(1)));
        $name = fn(int $at): string => $this->labels->names[$at];
        $named = static fn(array $row, array $at): array => array_combine(array_map($name, $at), $row);
        /** @var list<array<array-key, float>> */
        return array_map($named, (array) $best->toArray(), (array) $places->toArray());
    }
}
