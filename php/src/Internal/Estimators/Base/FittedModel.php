<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Closure;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\NonFiniteException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\RowKeys;
use Talario\Internal\Data\Schema;
use Talario\Internal\Data\TensorSource;
use Talario\Internal\Support\DefaultDevice;
use Talario\Tensor;

/**
 * A model, with the schema of its input, the encoding of its label, and its device.
 *
 * @internal
 * @template M of Model
 * @template T of LabelEncoder|RegressionTarget|null
 */
final class FittedModel
{
    private readonly string $device;

    /**
     * @param T $target
     * @param M $model on the default device
     */
    public function __construct(
        public readonly Schema $schema,
        public readonly LabelEncoder|RegressionTarget|null $target,
        public readonly Model $model,
    ) {
        $this->device = Engine::defaultDevice();
    }

    /**
     * Calls `$work` without gradients, and with the model's device as the default.
     *
     * @template R
     * @param Closure(): R $work
     * @return R
     */
    public function run(Closure $work): mixed
    {
        return DefaultDevice::with($this->device, static fn(): mixed => Engine::noGrad($work));
    }

    /**
     * A result for each row, under that row's key.
     *
     * @template O
     * @template R
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param Closure(O): list<R> $decode turns the model's outputs into results
     * @return array<array-key, R>
     */
    public function predict(Dataset|Tensor|iterable $samples, Closure $decode): array
    {
        return RowKeys::preserve($samples, function (Dataset|Tensor|iterable $input) use ($decode): array {
            $rows = $this->conform($input);
            return count($rows) === 0 ? [] : $decode($this->outputs($rows));
        });
    }

    /**
     * The input as the training set was: the same columns in the same order, and samples of the same shape.
     *
     * @param Dataset|Tensor|iterable<mixed> $samples
     */
    public function conform(Dataset|Tensor|iterable $samples): Dataset
    {
        $rows = $this->schema->conform($samples);
        [$source, $shape] = [$rows->source(), [count($rows), ...($this->schema->shape ?? [])]];
        $given = $source instanceof TensorSource ? $source->samples->shape() : [count($rows), $source->width()];
        if ($given === $shape || $shape[0] === 0) {
            return $rows;
        }
        $tensors = $source->tensors();
        // A single column stays a table if float32 would round its numbers, as it would timestamps.
        if ($source !== $tensors && count($shape) === 1 && $tensors->samples->abs()->amax()->item() >= (1 << 24)) {
            return $rows;
        }
        return Dataset::of(
            new TensorSource(
                $tensors->samples->reshape($shape),
                $tensors->labels,
                labelName: $tensors->labelName,
                classes: $tensors->classes,
            ),
        );
    }

    /**
     * @param Dataset $rows from `conform()`
     * @return Tensor|list<int|float>
     */
    public function outputs(Dataset $rows): Tensor|array
    {
        $outputs = $this->run(fn(): Tensor|array => $this->model->outputs($rows));
        $row = match (true) {
            is_array($outputs) => array_search(false, array_map(is_finite(...), $outputs), true),
            (bool) $outputs->isfinite()->all()->item() => false,
            default => $outputs->isfinite()->logicalNot()->nonzero()[0][0]->item(),
        };
        if ($row !== false) {
            $number = 1 + (int) $row;
            throw new NonFiniteException(
                "the model's output for row {$number} is not finite; are its numbers far too large?",
            );
        }
        return $outputs;
    }

    /** @return array<string, mixed> */
    public function toSaved(): array
    {
        return [
            'columns' => $this->schema->toSaved(),
            'target' => $this->target?->toSaved() ?? [],
            'model' => $this->model->toSaved(),
        ];
    }
}
