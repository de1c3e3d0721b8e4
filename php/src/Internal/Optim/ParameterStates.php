<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Closure;
use Talario\Engine;
use Talario\Internal\Native;
use Talario\Optim\ParamGroup;
use Talario\Tensor;

/**
 * An optimizer's state for each parameter, such as Adam's moments. It moves with the parameter to another device.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect A step goes natively, by rows or by parameters.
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
     * Updates each parameter that has a gradient, and starts the work. A group goes through its native rule if it can,
     * and otherwise through `Optimizer::update`.
     *
     * @param list<ParamGroup> $groups
     * @param list<?array{string, list<bool|float|string|null>}> $rules of each group
     * @param Closure(array<string, mixed>): bool $updatesRows
     */
    public function advance(array $groups, array $rules, Closure $update, Closure $updatesRows): void
    {
        $states = [];
        $stepped = [];
        foreach ($groups as $index => $group) {
            $rule = $rules[$index] ?? null;
            $parameters = $rule === null ? null : $this->updateAll($rule, $group->params);
            if ($parameters === null) {
                $states += Engine::noGrad(fn(): array => $this->updated(
                    $group,
                    $update,
                    $updatesRows($group->settings),
                ));
                continue;
            }
            $stepped[] = $parameters;
        }
        Native::flush();
        // Only after the flush, which throws on a bad label. Such a step changes no tensor, and must not be counted.
        if ($states !== []) {
            $this->states = $states + $this->states;
        }
        foreach ($stepped as $parameters) {
            $this->countStep($parameters);
        }
    }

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
     * @param array{string, list<bool|float|string|null>} $rule
     * @param list<Tensor> $parameters
     * @return ?array<Tensor> those that were updated, or null if nothing was done
     */
    private function updateAll(array $rule, array $parameters): ?array
    {
        $states = [];
        foreach ($parameters as $parameter) {
            $states[] = $this->states[spl_object_id($parameter)] ?? [];
        }
        return match (Native::updateAll($rule[0], $rule[1], $parameters, $states)) {
            count($parameters) => $parameters,
            null => null,
            default => array_filter($parameters, static fn(Tensor $parameter): bool => $parameter->requiresGrad()),
        };
    }

    /** @param array<Tensor> $parameters */
    private function countStep(array $parameters): void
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

    /** @return array<int, array<string, mixed>> */
    private function updated(ParamGroup $group, Closure $update, bool $byRows): array
    {
        $states = [];
        foreach ($group->params as $parameter) {
            $sparse = $byRows ? Native::sparseGrad($parameter) : null;
            if ($sparse !== null) {
                $states[spl_object_id($parameter)] = RowUpdate::apply(
                    $parameter,
                    $sparse,
                    $this->of($parameter),
                    $group->settings,
                    $update,
                );
            } elseif (($gradient = $parameter->grad()) !== null) {
                $state = $this->of($parameter);
                $update($parameter, $gradient, $state, $group->settings);
                $states[spl_object_id($parameter)] = $state;
            }
        }
        return $states;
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
