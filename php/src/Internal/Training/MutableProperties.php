<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\Activations;
use Talario\Internal\Modules\Property;
use Talario\Internal\Modules\TensorRole;
use Talario\Internal\Native;
use Talario\Internal\Persistence\ChangedProperties;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Tensor;
use TypeError;

/**
 * The properties of a model and its loss that a run may change, such as a step counter, an annealed temperature or a
 * cached mask. A checkpoint holds those that have changed, since a fresh model would start them again.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each kind of property has its own rule.
 */
final class MutableProperties
{
    /** @var array<array-key, Module> By name. */
    private readonly array $modules;

    /** @var array<array-key, array<array-key, mixed>> Each module's properties when this was made. */
    private readonly array $initial;

    /** @var array<array-key, array<array-key, mixed>> What was last saved or loaded, by module and property. */
    private array $saved = [];

    public function __construct(Evaluator $evaluator)
    {
        $this->modules = $evaluator->model->namedModules('model') + $evaluator->criterion->modules();
        $this->initial = array_map(get_mangled_object_vars(...), $this->modules);
    }

    /** Gives the properties the values that they had when this was made. */
    public function reset(): void
    {
        foreach ($this->modules as $path => $module) {
            foreach (array_keys(array_diff_key($this->initial[$path], [Activations::MARKS => true])) as $mangled) {
                $property = Property::of($module, (string) $mangled);
                if (!$property->reflection->isReadOnly()) {
                    $property->write($module, $this->initial[$path][$mangled]);
                }
            }
        }
    }

    /** @return array<array-key, array<array-key, mixed>> the values that have changed, by module and property */
    public function export(): array
    {
        $changed = [];
        foreach ($this->modules as $path => $module) {
            [$values, $initial] = [get_mangled_object_vars($module), $this->initial[$path]];
            /** @var mixed $value */
            foreach ($values as $mangled => $value) {
                $property = Property::of($module, (string) $mangled);
                $name = $property->reflection->name;
                $isSame = array_key_exists($mangled, $initial) && $initial[$mangled] === $value;
                $isNew = !$isSame || array_key_exists($name, $this->saved[$path] ?? []);
                if ($isNew && self::isState($module, $property) && self::isPlain($value)) {
                    $changed[$path][$name] = $value;
                }
            }
        }
        return $this->saved = $changed;
    }

    /** @param array<array-key, mixed> $saved from `export()` */
    public function load(array $saved): void
    {
        foreach (array_keys($saved) as $path) {
            $module = $this->modules[$path] ?? throw new ArgumentException("there is no module '{$path}'");
            $this->saved[$path] = TypeCheck::like(CheckpointFile::onDefaultDevice($saved[$path]), [], (string) $path);
            try {
                ChangedProperties::write($module, $this->saved[$path]);

                // @mago-expect analysis:avoid-catching-error The property's type has changed since the save.
            } catch (TypeError $error) {
                throw new ArgumentException($error->getMessage(), previous: $error);
            }
        }
    }

    private static function isState(Module $module, Property $property): bool
    {
        $isKept = $property->role === null
            ? !array_key_exists($property->mangled, Activations::marks($module))
            : $property->role !== TensorRole::NonPersistentBuffer;
        return (
            $isKept
            && ChangedProperties::settable($module, $property->reflection->name)?->label() === $property->label()
        );
    }

    /**
     * Whether a checkpoint can hold the value. It cannot replace a parameter or a module, and may not name a function.
     */
    public static function isPlain(mixed $value): bool
    {
        return match (true) {
            is_callable($value) => false,
            is_array($value) => !in_array(false, array_map(self::isPlain(...), $value), true),
            $value instanceof Tensor => $value->isLeaf() && !Native::isParameter($value),
            default => $value === null || is_scalar($value),
        };
    }
}
