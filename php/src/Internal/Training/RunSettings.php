<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use ReflectionFunction;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Digest;
use Talario\Internal\Modules\Members;
use Talario\Internal\Modules\Property;
use Talario\Internal\Persistence\ValueEncoder;
use Talario\NN\Module;
use Talario\Persistable;
use Talario\Tensor;
use UnitEnum;

/**
 * Lists the settings of a run's layers, loss and optimizer, under names such as `model.3->p`. A checkpoint records
 * them, so that another run is refused with the name of what differs.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect It has a branch for each kind of value.
 */
final class RunSettings
{
    /** A longer array or string is recorded as its hash. */
    private const LONGEST = 100;

    /** @var array<string, bool|int|float|string> */
    public array $values = [];

    /** @var array<string, string> The contents of the saved tensors that are not trained, such as a frozen body's. */
    public array $untrained = [];

    /** @var array<int, string> The names of the modules and saved tensors, by object id. */
    private array $names = [];

    /** @param array<string, Module> $saved the modules whose weights the checkpoint holds, by their entries' names */
    public function __construct(array $saved, Criterion $criterion, OptimizerStep $step)
    {
        foreach ($saved as $name => $module) {
            $tensors = (new Members($module, $name))->state;
            $this->names += array_combine(array_map(spl_object_id(...), $tensors), array_keys($tensors));
            $this->addModule($module, $name);
            foreach ($tensors as $key => $tensor) {
                $this->values[$key] = Fingerprint::type($tensor) . ($tensor->requiresGrad() ? ', trained' : '');
                if (!$tensor->requiresGrad()) {
                    $this->untrained["the contents of {$key}"] = Digest::tensor($tensor);
                }
            }
        }
        $this->add('loss', $criterion->function);
        foreach ($step->optimizer->paramGroups() as $index => $group) {
            // A schedule changes a group's settings, and has its own arguments checked.
            $settings = $step->scheduler === null ? $group->settings : [];
            $this->addAll("optimizer.{$index}", ['params' => $group->params] + $settings);
        }
    }

    private function addModule(Module $root, string $path): void
    {
        $modules = array_filter(
            $root->namedModules($path),
            fn(Module $module): bool => !array_key_exists(spl_object_id($module), $this->names),
        );
        foreach ($modules as $name => $module) {
            [$this->names[spl_object_id($module)], $this->values[(string) $name]] = [
                (string) $name,
                get_debug_type($module),
            ];
        }
        foreach ($modules as $name => $module) {
            $this->addAll((string) $name, self::properties($module));
        }
    }

    /** @param array<array-key, mixed> $settings */
    private function addAll(string $path, array $settings): void
    {
        foreach (array_keys($settings) as $name) {
            $this->add("{$path}->{$name}", $settings[$name]);
        }
    }

    private function add(string $path, mixed $value): void
    {
        // The key is added first, so that a setting comes before its parts in the order of comparison.
        $this->values[$path] = '';
        $this->values[$path] = match (true) {
            is_bool($value), is_int($value), is_float($value) && !is_nan($value) => $value,
            is_object($value) => $this->describe($value, $path),
            default => self::brief((new ValueEncoder($this->describe(...)))->encode($value, $path)),
        };
    }

    private function describe(mixed $value, string $path): string
    {
        if ($value instanceof Module) {
            $this->addModule($value, $path);
        }
        return match (true) {
            !is_object($value) => get_debug_type($value),
            array_key_exists(spl_object_id($value), $this->names) => $this->reference($value),
            $value instanceof Tensor => Fingerprint::ofTensor($value),
            $value instanceof Closure => $this->function(new ReflectionFunction($value), $path),
            $value instanceof UnitEnum => $value->name,
            default => get_debug_type($value)
                . ' '
                . self::brief((new ValueEncoder($this->describe(...)))->encode(
                    array_filter(get_object_vars($value), is_scalar(...)),
                    $path,
                )),
        };
    }

    private function reference(object $known): string
    {
        $name = $this->names[spl_object_id($known)];
        return $known instanceof Module ? "{$name}: " . get_debug_type($known) : $name;
    }

    /**
     * A named function is recorded by its name, and a closure by the floats, tensors and modules that it binds. Its
     * other variables are mostly loggers, paths and counters. If they or its code change the loss, `Probe` notices.
     */
    private function function(ReflectionFunction $function, string $path): string
    {
        $owner = $function->getClosureThis();
        if (!str_contains($function->name, '{closure')) {
            return $owner instanceof Module ? $this->describe($owner, $path) . "::{$function->name}" : $function->name;
        }
        $this->addAll($path, array_filter($function->getClosureUsedVariables(), self::isNumeric(...)));
        return 'a closure';
    }

    private static function isNumeric(mixed $value): bool
    {
        $isNumeric = static fn(mixed $item): bool => (
            is_float($item)
            || $item instanceof Tensor
            || $item instanceof Module
        );
        return array_filter(is_array($value) ? $value : [$value], $isNumeric) !== [];
    }

    /** @return array<array-key, mixed> */
    private static function properties(Module $module): array
    {
        // A built-in layer's arguments keep their names from release to release, and its private properties may not.
        if ($module instanceof Persistable && Property::isBuiltIn($module::class)) {
            return $module->toSaved();
        }
        $properties = [];
        /** @var mixed $value */
        foreach (get_mangled_object_vars($module) as $mangled => $value) {
            if (!str_starts_with((string) $mangled, "\0" . Module::class . "\0")) {
                $properties[substr((string) strrchr("\0{$mangled}", "\0"), 1)] = $value;
            }
        }
        // A run may resume on another device.
        return array_diff_key($properties, ['device' => true]);
    }

    private static function brief(mixed $encoded): string
    {
        $json = (string) json_encode(
            $encoded,
            JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE | JSON_INVALID_UTF8_SUBSTITUTE,
        );
        return strlen($json) > self::LONGEST ? hash('xxh128', $json) : trim($json, '"');
    }
}
