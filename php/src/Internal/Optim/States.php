<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Closure;
use Talario\Engine;
use Talario\Internal\Native;
use Talario\Optim\ParamGroup;
use Talario\Tensor;

/**
 * What an optimizer keeps for each parameter. It follows the parameter from device to device.
 *
 * @internal
 */
final class States
{
    /** @var array<int, string> Where each state was last used. */
    private array $devices = [];

    /** @param array<int, array<string, mixed>> $states by the parameter's object id */
    public function __construct(
        private array $states = [],
    ) {}

    /**
     * Calls `Optimizer::update` for each parameter that has a gradient, and starts the work.
     *
     * @param list<ParamGroup> $groups
     */
    public function advance(array $groups, Closure $update): void
    {
        $states = [];
        foreach ($groups as $group) {
            $states += Engine::noGrad(fn(): array => $this->updated($group, $update));
        }
        Native::flush();
        // Kept only now, since a step that met a bad label has changed nothing.
        $this->states = $states + $this->states;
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

    /** @return array<int, array<string, mixed>> */
    private function updated(ParamGroup $group, Closure $update): array
    {
        $states = [];
        foreach ($group->params as $parameter) {
            $gradient = $parameter->grad();
            if ($gradient !== null) {
                $state = $this->of($parameter);
                $update($parameter, $gradient, $state, $group->settings);
                $states[spl_object_id($parameter)] = $state;
            }
        }
        return $states;
    }

    /** @return array<string, mixed> */
    private function of(Tensor $parameter): array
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
