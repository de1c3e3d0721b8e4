<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\Members;
use Talario\Internal\Modules\TensorRole;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Runs a model in evaluation mode, and measures it by its loss and its metrics.
 *
 * @internal
 */
final class Evaluator
{
    public function __construct(
        public readonly Module $model,
        public readonly Criterion $criterion,
        public readonly MetricSet $metrics = new MetricSet(),
    ) {}

    /** @return array<string, Tensor> those of the model and of the loss that have these roles, by name */
    public function tensors(TensorRole ...$roles): array
    {
        $tensors = (new Members($this->model))->unique(...$roles);
        foreach ($this->criterion->modules() as $name => $module) {
            $tensors += (new Members($module, (string) $name))->unique(...$roles);
        }
        return $tensors;
    }

    /** @return array<string, Tensor> the tensors that a forward pass may update in place */
    public function buffers(): array
    {
        return $this->tensors(TensorRole::Buffer, TensorRole::NonPersistentBuffer, TensorRole::Constant);
    }

    /** @return array<string, float> the mean loss, and the metrics */
    public function evaluate(BatchSource $data): array
    {
        return $this->inEvaluationMode(fn(): array => $this->pass($data));
    }

    /**
     * Like `evaluate`, but it leaves the model in evaluation mode, which is faster between epochs.
     *
     * @return array<string, float>
     */
    public function validate(BatchSource $data): array
    {
        $this->model->eval();
        return Engine::noGrad(fn(): array => $this->pass($data));
    }

    /** @param iterable<Batch> $batches */
    public function predict(iterable $batches): Tensor
    {
        return $this->inEvaluationMode(function () use ($batches): Tensor {
            $outputs = [];
            foreach ($batches as $batch) {
                $outputs[] = self::tensor($batch->outputs($this->model));
            }
            return Tensor::cat($outputs);
        });
    }

    /**
     * Runs the work in evaluation mode and off the tape. Each module then gets its own mode back.
     *
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public function inEvaluationMode(Closure $work): mixed
    {
        $modules = $this->model->modules();
        $modes = array_map(static fn(Module $module): bool => $module->training(), $modules);
        $this->model->eval();
        try {
            return Engine::noGrad($work);
        } finally {
            // A parent comes before its children, whose modes it sets too.
            foreach ($modules as $index => $module) {
                if ($module->training() !== $modes[$index]) {
                    $module->train($modes[$index]);
                }
            }
        }
    }

    /** @return array<string, float> */
    private function pass(BatchSource $data): array
    {
        [$meter, $criterion, $kept] = [new LossMeter(), $this->criterion, []];
        $weights = new BatchWeights($criterion);
        foreach ($data->inOrder() as $shards) {
            $batch = $shards->whole();
            /** @var mixed $outputs */
            $outputs = $batch->outputs($this->model);
            [$target, $size] = [$batch->target, $batch->size];
            $meter->add(
                $criterion->mean($criterion->loss($outputs, $target), $size),
                $size,
                $target !== null && count($data) !== 1 ? $weights->of($outputs, $target) : null,
            );
            if ($meter->isFull()) {
                $meter->read();
            }
            if ($target !== null && $this->metrics->modes !== []) {
                $kept[] = [self::tensor($outputs), $target];
            }
        }
        return ['loss' => $meter->read()] + ($kept === [] ? [] : $this->measure($kept, $kept[count($kept) - 1]));
    }

    /**
     * @param non-empty-list<array{Tensor, Tensor}> $batches the outputs and the target of each
     * @param array{Tensor, Tensor} $latest those of the model's latest call, whose activations a loss may use
     * @return array<string, float>
     */
    public function measure(array $batches, array $latest): array
    {
        $outputs = Tensor::cat(array_values(array_column($batches, 0)));
        $labels = Tensor::cat(array_values(array_column($batches, 1)));
        $threshold = fn(): float => $this->criterion->threshold(...$latest);
        return $this->metrics->measure($outputs, $labels->to($outputs->device()), $threshold);
    }

    public static function tensor(mixed $outputs): Tensor
    {
        return $outputs instanceof Tensor
            ? $outputs
            : throw new ArgumentException(
                "Trainer: the model's output must be a tensor, not " . get_debug_type($outputs),
            );
    }
}
