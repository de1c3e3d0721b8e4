<?php

declare(strict_types=1);

namespace Talario\Optim;

use Closure;
use ReflectionMethod;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Native;
use Talario\Internal\Optim\LoadedState;
use Talario\Internal\Optim\ParameterStates;
use Talario\Internal\Optim\Step;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TensorList;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Updates parameters from their gradients. A subclass passes its settings to this constructor and defines `update`.
 *
 * @property float $lr the learning rate of an optimizer that has one group
 */
abstract class Optimizer
{
    /**
     * The keys of a parameter's state, each with whether it is required. If there are none, loading accepts any key.
     *
     * @internal
     * @var array<string, bool>
     */
    protected const STATE_KEYS = [];

    /** @var array<class-string, bool> Whether a class's `update` is the one that its `nativeRule` describes. */
    private static array $hasNativeRule = [];

    /** @var array<string, mixed> */
    private readonly array $defaults;

    /** @var list<ParamGroup> */
    private array $groups = [];

    private ParameterStates $states;

    /**
     * @param iterable<mixed> $params tensors, or groups such as `['params' => $tensors, 'lr' => 0.1]`
     * @param array<string, mixed> $defaults the default settings of a group, which must include `lr`
     */
    public function __construct(iterable $params, array $defaults)
    {
        $this->defaults = ['lr' => TypeCheck::like($defaults['lr'] ?? null, 0.0, static::class . ': lr')] + $defaults;
        $this->states = new ParameterStates();
        $given = TensorList::items($params);
        if ($given === []) {
            throw new ArgumentException(static::class . ': there are no parameters to optimize');
        }
        $group = static fn(mixed $group): array => TypeCheck::like($group, [], static::class . ': a parameter group');
        foreach (is_array($given[0]) ? array_map($group, $given) : [['params' => $given]] as $paramGroup) {
            $this->addParamGroup($paramGroup);
        }
    }

    /** @return list<ParamGroup> */
    public function paramGroups(): array
    {
        return $this->groups;
    }

    /** @param array<array-key, mixed> $paramGroup `params`, and any settings that differ from the constructor's */
    public function addParamGroup(array $paramGroup): void
    {
        $params = TensorList::newLeaves(static::class, $paramGroup['params'] ?? null, $this->parameters());
        unset($paramGroup['params']);
        $this->groups[] = new ParamGroup($params, $paramGroup, $this->defaults, static::class, static::check(...));
    }

    /** Forgets every parameter's gradient, or fills it with zeros. */
    public function zeroGrad(bool $setToNone = true): void
    {
        foreach ($this->groups as $group) {
            if ($setToNone) {
                Native::zeroGradAll($group->params);
                continue;
            }
            foreach ($group->params as $parameter) {
                Native::fillGradWithZeros($parameter);
            }
        }
    }

    /**
     * Updates each parameter that has a gradient, and starts the recorded work.
     *
     * @template T
     * @param ?(callable(): T) $closure computes the gradients first
     * @return ?T its result
     */
    public function step(?callable $closure = null): mixed
    {
        $loss = $closure === null ? null : Engine::enableGrad($closure);
        self::$hasNativeRule[static::class] ??=
            (new ReflectionMethod($this, 'update'))->class === (new ReflectionMethod($this, 'nativeRule'))->class;
        $step = new Step($this->states, $this->update(...));
        foreach ($this->groups as $group) {
            $rule = self::$hasNativeRule[static::class] ? static::nativeRule($group->settings) : null;
            $step->record($group, $rule, static::updatesRows($group->settings));
        }
        $step->commit();
        return $loss;
    }

    /**
     * Each parameter's state by its position, and the groups. The tensors are the optimizer's own, so clone them to
     * keep a snapshot.
     *
     * @return array{state: array<int, array<string, mixed>>, param_groups: list<array<string, mixed>>}
     */
    public function stateDict(): array
    {
        return $this->states->export($this->groups);
    }

    /**
     * Takes the settings, and copies the state to the parameters' devices. If it throws, nothing has changed.
     *
     * @param array<array-key, mixed> $stateDict
     */
    public function loadStateDict(array $stateDict): void
    {
        $this->prepareLoad($stateDict)();
    }

    /**
     * Checks a state dict, and returns a function that loads it.
     *
     * @internal
     * @param array<array-key, mixed> $stateDict
     * @return Closure(): void
     */
    public function prepareLoad(array $stateDict): Closure
    {
        $loaded = new LoadedState($stateDict, $this->groups, static::STATE_KEYS);
        return function () use ($loaded): void {
            foreach ($this->groups as $index => $group) {
                $group->settings = $loaded->settings[$index];
            }
            $this->states = new ParameterStates($loaded->states);
        };
    }

    /**
     * @internal
     * @return list<Tensor>
     */
    public function parameters(): array
    {
        return array_merge(...array_map(static fn(ParamGroup $group): array => $group->params, $this->groups));
    }

    /** @internal */
    public function parameterStates(): ParameterStates
    {
        return $this->states;
    }

    /**
     * A clone that updates copies of the parameters.
     *
     * @internal
     * @param array<int, Tensor> $copies by the original's object id
     */
    public function cloneFor(array $copies): static
    {
        $clone = clone $this;
        $clone->groups = array_map(static fn(ParamGroup $group): ParamGroup => $group->cloneFor(
            $copies,
        ), $this->groups);
        $clone->states->rekey(array_map(spl_object_id(...), $copies));
        return $clone;
    }

    /**
     * A clone updates the same parameters, with its own settings and state.
     *
     * @mago-expect analysis:missing-return-type With one, a subclass's `__clone` would have to declare it too.
     */
    public function __clone()
    {
        $this->groups = array_map(static fn(ParamGroup $group): ParamGroup => clone $group, $this->groups);
        $this->states = clone $this->states;
    }

    public function __isset(string $name): bool
    {
        return $name === 'lr' && count($this->groups) === 1;
    }

    public function __get(string $name): mixed
    {
        return $this->onlyGroup($name)[$name];
    }

    public function __set(string $name, mixed $value): void
    {
        $this->onlyGroup($name)->offsetSet($name, $value);
    }

    /**
     * Updates one parameter in place. The tape is off.
     *
     * @param array<string, mixed> $state tensors and numbers to keep for this parameter; empty at first
     * @param array<string, mixed> $settings those of its group
     */
    abstract protected function update(Tensor $parameter, Tensor $gradient, array &$state, array $settings): void;

    /**
     * What `update` does once a parameter has its state, as `Native::updateAll` takes it. That is one call for a group.
     *
     * @internal
     * @param array<string, mixed> $settings
     * @return ?array{string, list<bool|float|string|null>}
     */
    protected static function nativeRule(array $settings): ?array
    {
        return null;
    }

    /**
     * Whether `update` is given only the rows that a sparse gradient has, and those of the state. Otherwise such a
     * gradient is made dense.
     *
     * @internal
     * @param array<string, mixed> $settings
     */
    protected static function updatesRows(array $settings): bool
    {
        return false;
    }

    /**
     * Throws if a group may not have these settings. Their types are already those of the defaults.
     *
     * @param array<string, mixed> $settings
     */
    protected static function check(array $settings): void
    {
        Check::atLeast(static::class, 0, array_filter($settings, is_float(...)));
    }

    private function onlyGroup(string $property): ParamGroup
    {
        if (!$this->__isset($property)) {
            throw new ArgumentException(
                static::class . ": there is no single \${$property}; each of paramGroups() has its settings",
            );
        }
        return $this->groups[0];
    }
}
