<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use ReflectionMethod;
use ReflectionParameter;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Splits what a `DataLoader` gives into the arguments of a model's `forward` and the labels.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity A batch is one value, a list or named values, with or without labels.
 */
final class ForwardSignature
{
    private const LABELS = ['label' => true, 'labels' => true];

    /** @var list<string> */
    public readonly array $required;

    /** @var list<string> */
    public readonly array $names;

    private readonly bool $isVariadic;

    /** Whether it wants several inputs as one argument. */
    private readonly bool $takesArray;

    /** How many inputs the last list had that `split` was given. */
    public ?int $lastInputs = null;

    /**
     * @param bool $expectsLabels whether a batch is known to have them
     * @param ?int $trainedInputs how many inputs a training batch had
     */
    public function __construct(
        Module $model,
        private readonly bool $expectsLabels = false,
        private readonly ?int $trainedInputs = null,
    ) {
        $forward = method_exists($model, 'forward') ? new ReflectionMethod($model, 'forward') : null;
        $parameters = array_values($forward?->getParameters() ?? []);
        $this->names = array_map(static fn(ReflectionParameter $parameter): string => $parameter->name, $parameters);
        $this->required = array_slice($this->names, 0, $forward?->getNumberOfRequiredParameters() ?? 0);
        $this->isVariadic = $forward?->isVariadic() ?? false;
        $this->takesArray = count($this->required) === 1 && (string) $parameters[0]->getType() === 'array';
    }

    public function split(mixed $batch, int $rows): Batch
    {
        // @mago-expect analysis:mixed-assignment The labels are checked next.
        [$inputs, $labels] = match (true) {
            !is_array($batch) => [[$batch], null],
            array_is_list($batch) => $this->splitList($batch),
            default => $this->splitNamed($batch),
        };
        if ($labels !== null && !$labels instanceof Tensor) {
            throw new ArgumentException(
                "Trainer: a batch's labels must be a tensor, not " . get_debug_type($labels) . '; number the classes',
            );
        }
        return new Batch($inputs, $labels, $rows);
    }

    /**
     * @param list<mixed> $batch
     * @return array{array<array-key, mixed>, mixed}
     */
    private function splitList(array $batch): array
    {
        $isGrouped = count($batch) <= 2 && is_array($batch[0] ?? null) && !$this->takesArray;
        if ($isGrouped && (!array_is_list($batch[0]) || count($this->required) > 1 && !is_string($batch[0][0] ?? ''))) {
            return [$this->arguments($batch[0]), $batch[1] ?? null];
        }
        $hasLabels = $this->endsInLabels(count($batch));
        $this->lastInputs = count($batch) - (int) $hasLabels;
        return (
            $hasLabels
                ? [$this->arguments(array_slice($batch, 0, -1)), $batch[count($batch) - 1]]
                : [$this->arguments($batch), null]
        );
    }

    /** An optional parameter, such as a mask, could take the last entry too. Leaving that out would change the outputs. */
    private function endsInLabels(int $entries): bool
    {
        return match (true) {
            $entries <= max(1, count($this->required)) => false,
            $this->expectsLabels, !$this->isVariadic && $entries > count($this->names) => true,
            $this->trainedInputs !== null && $entries >= $this->trainedInputs => $entries > $this->trainedInputs,
            default => throw new ArgumentException(sprintf(
                "Trainer: the last of a batch's %d entries may be its labels, or an input of forward, which takes %s."
                . " Name the entries after those parameters, and any labels 'label'",
                $entries,
                Show::value($this->names),
            )),
        };
    }

    /**
     * @param array<array-key, mixed> $batch
     * @return array{array<array-key, mixed>, mixed}
     */
    private function splitNamed(array $batch): array
    {
        $labels = array_intersect_key($batch, self::LABELS);
        if (count($labels) > 1) {
            throw new ArgumentException("Trainer: a batch has both 'label' and 'labels'");
        }
        // A model that computes its own loss, or is conditioned on the class, gets the labels too.
        $inputs = array_diff_key($batch, array_diff_key($labels, array_flip($this->required)));
        $isWhole = $this->takesArray && array_keys($inputs) !== $this->required;
        return [$isWhole ? [$inputs] : $this->arguments($inputs), array_values($labels)[0] ?? null];
    }

    /**
     * @param array<array-key, mixed> $inputs
     * @return array<array-key, mixed> the same, if `forward` takes them. PHP would drop a surplus one silently.
     */
    private function arguments(array $inputs): array
    {
        $given = array_is_list($inputs)
            ? array_map(fn(int $at): string => $this->names[$at] ?? "#{$at}", array_keys($inputs))
            : array_keys($inputs);
        $surplus = $this->isVariadic ? [] : array_diff($given, $this->names);
        if ($surplus !== [] || array_diff($this->required, $given) !== []) {
            throw new ArgumentException(sprintf(
                "Trainer: forward takes %s, but a batch has the inputs %s. The labels are its last entry, or are named 'label'",
                Show::value($this->names),
                Show::value(array_keys($inputs)),
            ));
        }
        return $inputs;
    }
}
