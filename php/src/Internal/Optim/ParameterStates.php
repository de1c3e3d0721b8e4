<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Talario\Optim\ParamGroup;
use Talario\Tensor;

/**
 * An optimizer's state for each parameter, such as Adam's moments. It moves with the parameter to another device.
 *
 * @internal
 */
final class ParameterStates
{
    /** @var array<int, string> The device of each state. */
    private array $devices = [];

    /** @param array<int, array<string, mixed>> $states by the parameter's object id */
    public function __construct(
        private array $states = [],
    ) {}

    /**
     * @param list<ParamGroup> $groups
     * @return array{state: array<int, array<string, mixed>>, param_groups: list<array<string, mixed>>}
     */
    public function export(array $groups): array
    {
        [$byPosition, $saved] = [[], []];
        foreach ($groups as $group) {
            $states = array_map($this->of(...), $group->params);
            $positions = array_keys(array_fill(count($byPosition), count($states), null));
            $saved[] = $group->saved() + ['params' => $positions];
            $byPosition = [...$byPosition, ...$states];
        }
        return ['state' => array_filter($byPosition), 'param_groups' => $saved];
    }

    /** @param array<int, int> $ids the object id of each parameter's replacement, by its own */
    public function rekey(array $ids): void
    {
        $keys = array_map(static fn(int $id): int => $ids[$id] ?? $id, array_keys($this->states));
        [$this->states, $this->devices] = [array_combine($keys, $this->states), []];
    }

    public function __clone(): void
    {
        $this->states = self::copy($this->states);
    }

    /**
     * A state with its own tensors, at any depth.
     *
     * @template T
     * @param T $state
     * @return T
     */
    public static function copy(mixed $state): mixed
    {
        /** @var T */
        return match (true) {
            is_array($state) => array_map(self::copy(...), $state),
            $state instanceof Tensor => $state->detach()->clone(),
            default => $state,
        };
    }

    /**
     * Each parameter's state as it is, on whatever device.
     *
     * @param list<Tensor> $parameters
     * @return list<array<string, mixed>>
     */
    public function stored(array $parameters): array
    {
        $states = [];
        foreach ($parameters as $parameter) {
            $states[] = $this->states[spl_object_id($parameter)] ?? [];
        }
        return $states;
    }

    /** @param array<int, array<string, mixed>> $states by the parameter's object id */
    public function replace(array $states): void
    {
        $this->states = $states + $this->states;
    }

    /** @param array<Tensor> $parameters */
    public function countStep(array $parameters): void
    {
        foreach ($parameters as $parameter) {
            $id = spl_object_id($parameter);
            /** @var ?int $steps */
            $steps = $this->states[$id]['step'] ?? null;
            if ($steps !== null) {
                $this->states[$id]['step'] = $steps + 1;
            }
        }
    }

    /** @param array<string, mixed> $state which is neither checked nor copied */
    public function set(Tensor $parameter, array $state): void
    {
        $this->states[spl_object_id($parameter)] = $state;
        unset($this->devices[spl_object_id($parameter)]);
    }

    /** @return array<string, mixed> */
    public function of(Tensor $parameter): array
    {
        $id = spl_object_id($parameter);
        $device = $parameter->device();
        if ($device !== ($this->devices[$id] ?? null)) {
            $move = static fn(mixed $item): mixed => $item instanceof Tensor ? $item->to($device) : $item;
            $this->states[$id] = array_map($move, $this->states[$id] ?? []);
            $this->devices[$id] = $device;
        }
        return $this->states[$id];
    }
}
