<?php

declare(strict_types=1);

namespace Talario\Internal\Optim;

use Closure;
use Talario\Engine;
use Talario\Internal\Native;
use Talario\Optim\ParamGroup;
use Talario\Tensor;

/**
 * One step of an optimizer. It records each group's updates, and changes the states only once those have started.
 *
 * @internal
 */
final class Step
{
    /** @var array<int, array<string, mixed>> The states that `$update` gave, by the parameter's object id. */
    private array $newStates = [];

    /** @var list<array<Tensor>> The parameters that native rules updated. */
    private array $updatedNatively = [];

    /** @param Closure $update `Optimizer::update` */
    public function __construct(
        private readonly ParameterStates $states,
        private readonly Closure $update,
    ) {}

    /**
     * Updates a group by its native rule if it can, and otherwise a parameter at a time.
     *
     * @param ?array{string, list<bool|float|string|null>} $rule
     * @param bool $byRows whether a sparse gradient changes only its own rows
     */
    public function record(ParamGroup $group, ?array $rule, bool $byRows): void
    {
        if ($rule === null || !$this->applyRule($group, $rule)) {
            $this->newStates += Engine::noGrad(fn(): array => $this->updated($group, $byRows));
        }
    }

    /** The flush throws on a bad label. Such a step changes no tensor, and must not be counted. */
    public function commit(): void
    {
        Native::flush();
        if ($this->newStates !== []) {
            $this->states->replace($this->newStates);
        }
        foreach ($this->updatedNatively as $parameters) {
            $this->states->countStep($parameters);
        }
    }

    /**
     * Updates a group in one call. It does nothing and returns false if a gradient or a state is not ready for that.
     *
     * @param array{string, list<bool|float|string|null>} $rule
     */
    private function applyRule(ParamGroup $group, array $rule): bool
    {
        $count = Native::updateAll($rule[0], $rule[1], $group->params, $this->states->stored($group->params));
        if ($count === null) {
            return false;
        }
        $this->updatedNatively[] = $count === count($group->params)
            ? $group->params
            : array_filter($group->params, static fn(Tensor $parameter): bool => $parameter->requiresGrad());
        return true;
    }

    /** @return array<int, array<string, mixed>> */
    private function updated(ParamGroup $group, bool $byRows): array
    {
        $states = [];
        foreach ($group->params as $parameter) {
            $sparse = $byRows ? Native::sparseGrad($parameter) : null;
            if ($sparse !== null) {
                $states[spl_object_id($parameter)] = RowUpdate::apply(
                    $parameter,
                    $sparse,
                    $this->states->of($parameter),
                    $group->settings,
                    $this->update,
                );
            } elseif (($gradient = $parameter->grad()) !== null) {
                $state = $this->states->of($parameter);
                ($this->update)($parameter, $gradient, $state, $group->settings);
                $states[spl_object_id($parameter)] = $state;
            }
        }
        return $states;
    }
}
