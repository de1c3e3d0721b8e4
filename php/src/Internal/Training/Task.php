<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * A model, with what it is judged by.
 *
 * @internal
 */
final class Task
{
    public function __construct(
        public readonly Module $model,
        private readonly Closure $loss,
        public readonly Metrics $metrics,
    ) {}

    public static function expectLabelled(Dataset $data, string $subject): void
    {
        if (count($data) === 0) {
            throw new ArgumentException("{$subject} has no samples");
        }
        if ($data->labels() === null) {
            throw new ArgumentException("{$subject} has no labels; an autoencoder takes its samples as labels too");
        }
    }

    public function loss(mixed $outputs, ?Tensor $labels): Tensor
    {
        $loss = self::tensor(($this->loss)($outputs, $labels), 'the loss');
        if ($loss->numel() !== 1) {
            $shape = implode(', ', $loss->shape());
            throw new ShapeException(
                "Trainer: the loss must be one number, the batch's mean, but has shape [{$shape}]",
            );
        }
        return $loss;
    }

    /** The name of the first trained parameter that holds a NaN or an infinity. They are all read at once. */
    public function nonFiniteParameter(): ?string
    {
        $flags = [];
        foreach ($this->model->namedParameters() as $name => $parameter) {
            if ($parameter->requiresGrad()) {
                $flags[$name] = $parameter->isfinite()->all()->to(Engine::defaultDevice());
            }
        }
        $areFinite = $flags === [] ? [] : (array) Tensor::stack(array_values($flags))->toArray();
        $position = array_search(false, $areFinite, true);
        return $position === false ? null : array_keys($flags)[$position];
    }

    /** @return array<string, float> */
    public function evaluate(Dataset $data, int $batchSize): array
    {
        return $this->inferring(function () use ($data, $batchSize): array {
            [$meter, $kept] = [new LossMeter(), []];
            foreach ($data->batches($batchSize) as [$samples, $labels]) {
                // @mago-expect analysis:mixed-assignment Only the loss has to understand a model's outputs.
                $outputs = ($this->model)($samples);
                $meter->add($this->loss($outputs, $labels), count($samples));
                if ($meter->isFull()) {
                    $meter->read();
                }
                if ($this->metrics->modes !== []) {
                    $kept[] = self::tensor($outputs, "the model's output");
                }
            }
            $labels = $kept === [] ? null : $data->labels()?->to($kept[0]->device());
            $metrics = $labels === null ? [] : $this->metrics->measure(Tensor::cat($kept), $labels);
            return ['loss' => $meter->read()] + $metrics;
        });
    }

    public function predict(Dataset $data, int $batchSize): Tensor
    {
        return $this->inferring(function () use ($data, $batchSize): Tensor {
            $outputs = [];
            // Only the model knows the shape of no outputs.
            $none = [[$data->samples()->narrow(0, 0, 0)->to(Engine::defaultDevice())]];
            foreach (count($data) === 0 ? $none : $data->batches($batchSize) as [$samples]) {
                $outputs[] = self::tensor(($this->model)($samples), "the model's output");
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
    private function inferring(Closure $work): mixed
    {
        $modules = $this->model->modules();
        $modes = array_map(static fn(Module $module): bool => $module->training(), $modules);
        $this->model->eval();
        try {
            return Engine::noGrad($work);
        } finally {
            // A parent comes before its children, whose modes it sets too.
            array_map(static fn(Module $module, bool $mode): Module => $module->train($mode), $modules, $modes);
        }
    }

    private static function tensor(mixed $value, string $subject): Tensor
    {
        return $value instanceof Tensor
            ? $value
            : throw new ArgumentException("Trainer: {$subject} must be a tensor, not " . get_debug_type($value));
    }
}
