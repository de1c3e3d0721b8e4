<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Closure;
use ReflectionClass;
use ReflectionFunction;
use stdClass;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Modules\ForwardWrites;
use Talario\Internal\Modules\Property;
use Talario\Internal\Modules\TensorRole;
use Talario\Internal\Native;
use Talario\Internal\Training\CheckpointFile;
use Talario\Internal\Training\Evaluator;
use Talario\Internal\Training\MutableProperties;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * The properties and bound variables in which a user's modules and loss carry something from one forward pass to the next, such as a counter. Left
 * alone, they would depend on how many shards a process has. So every shard starts from the same values, and must
 * leave the same ones, which the step then keeps.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each kind of property has its own rule.
 */
final class ForwardState
{
    /** @var array<array-key, object> By name: the modules, the plain objects that they or the loss hold, and closures' references. */
    private readonly array $modules;

    private readonly ClosureVariables $closures;

    /** @var array<int, mixed> By id, the objects that closures bind. Which properties a closure reads is not known. */
    private readonly array $bound;

    /** @var array<string, true> The names of the properties that their code reads. An empty one may be any. */
    private array $read = [];

    /** @var array<array-key, array<array-key, mixed>> */
    private array $before = [];

    /** @var ?array<array-key, array<string, mixed>> What this process's first shard changed, by module and property. */
    private ?array $changes = null;

    public function __construct(Evaluator $evaluator)
    {
        $modules = array_filter(
            $evaluator->model->namedModules('model') + $evaluator->criterion->modules(),
            static fn(Module $module): bool => !Property::isBuiltIn($module::class),
        );
        $loss = new ReflectionFunction($evaluator->criterion->function);
        $held = str_contains($loss->name, '{closure') ? [] : ['loss' => $loss->getClosureThis()];
        foreach ($modules as $path => $module) {
            /** @var mixed $value */
            foreach (array_filter(get_mangled_object_vars($module), is_object(...)) as $mangled => $value) {
                $held["{$path}->" . Property::of($module, (string) $mangled)->reflection->name] = $value;
            }
        }
        $this->closures = new ClosureVariables();
        /** @var mixed $value */
        foreach (['loss' => $evaluator->criterion->function] + $held as $path => $value) {
            if ($value instanceof Closure) {
                $this->closures->add($path, $value);
            }
        }
        $bound = array_diff_key($this->closures->objects + $this->closures->references, ['loss->this' => true]);
        $bound += str_contains($loss->name, '{closure') ? $this->closures->objects : [];
        $this->bound = array_flip(array_map(spl_object_id(...), $bound));
        /** @var array<string, object> $plain */
        $plain = array_filter($held + $bound, self::isPlainObject(...));
        $this->modules = $modules + array_intersect_key($plain, array_unique(array_map(spl_object_id(...), $plain)));
        foreach (array_unique(array_map(get_class(...), array_diff_key($this->modules, $bound))) as $class) {
            $this->noteReads($class);
        }
    }

    public function remember(): void
    {
        [$this->before, $this->changes] = [array_map(self::values(...), $this->modules), null];
        $this->closures->rememberStatics();
    }

    /** @return array<array-key, array<string, mixed>> the values that it has undone, by module and property */
    public function restore(): array
    {
        $changes = [];
        foreach ($this->modules as $path => $module) {
            $now = self::values($module);
            $undone = $now === $this->before[$path] ? [] : $this->undo($module, $this->before[$path], $now);
            $changes += $undone === [] ? [] : [$path => $undone];
        }
        return $changes;
    }

    public function afterShard(): void
    {
        $this->closures->expectSameStatics();
        $changes = [];
        foreach ($this->restore() as $path => $values) {
            /** @var mixed $value */
            foreach ($values as $mangled => $value) {
                $role = Property::of($this->modules[$path], $mangled)->role;
                $isCopied = $role !== null && self::copied($value, $this->before[$path][$mangled] ?? null);
                if ($role === TensorRole::NonPersistentBuffer && !$isCopied) {
                    // A cache, such as a mask for this shard's length.
                    $this->write($path, $mangled, $this->before[$path][$mangled] = $value);
                } elseif (!$isCopied) {
                    $changes[$path][$mangled] = $value;
                }
            }
        }
        $this->expectSame($this->changes ??= $changes, $changes);
    }

    /** @return bool whether any property has changed */
    public function afterStep(Team $team): bool
    {
        if ($this->modules === [] || !$team->any(($this->changes ?? []) !== [])) {
            return false;
        }
        $changes = $team->from(0, $this->changes ?? []);
        $team->together(fn(): mixed => $this->expectSame($changes, $this->changes ?? $changes));
        /** @var array<array-key, array<string, mixed>> $kept */
        $kept = $this->changes ?? CheckpointFile::onDefaultDevice($changes);
        foreach ($kept as $path => $values) {
            foreach (array_keys($values) as $mangled) {
                $this->write($path, $mangled, $values[$mangled]);
            }
        }
        return true;
    }

    /**
     * @param array<array-key, mixed> $before
     * @param array<array-key, mixed> $now
     * @return array<string, mixed>
     */
    private function undo(object $module, array $before, array $now): array
    {
        $undone = [];
        /** @var mixed $value */
        foreach ($now as $mangled => $value) {
            $existed = array_key_exists($mangled, $before);
            $property = Property::of($module, (string) $mangled);
            if (
                $existed && $before[$mangled] === $value
                || !$this->isCarried($module, $property, $value, $before[$mangled] ?? null)
            ) {
                continue;
            }
            if (MutableProperties::isPlain($value)) {
                $undone[$property->mangled] = $value;
            }
            if ($existed) {
                $property->write($module, $before[$mangled]);
            } elseif (MutableProperties::isPlain($value)) {
                self::uninitialize($module, $property);
            }
        }
        return $undone;
    }

    /** @return array<array-key, mixed> copies, even of the properties that are references */
    private static function values(object $module): array
    {
        return array_map(static fn(mixed $value): mixed => $value, get_mangled_object_vars($module));
    }

    private function write(int|string $path, string $mangled, mixed $value): void
    {
        $property = Property::of($this->modules[$path], $mangled);
        if (!$property->reflection->isReadOnly() || !$property->reflection->isInitialized($this->modules[$path])) {
            $property->write($this->modules[$path], $value);
        }
    }

    /** A buffer that was replaced by one like it is written in place instead, and so gets the mean of the shards'. */
    private static function copied(mixed $new, mixed $old): bool
    {
        $isAlike =
            $new instanceof Tensor && $old instanceof Tensor && Fingerprint::type($new) === Fingerprint::type($old);
        if ($isAlike) {
            Engine::noGrad(static fn(): Tensor => $old->copy_($new));
        }
        return $isAlike;
    }

    private static function uninitialize(object $owner, Property $property): void
    {
        if ($property->reflection->isReadOnly()) {
            return;
        }
        $unset = static function (object $owner, string $name): void {
            // @mago-expect analysis:string-member-selector,ambiguous-object-property-access
            unset($owner->{$name});
        };
        $scope = $owner instanceof stdClass ? self::class : $property->reflection->class;
        (Closure::bind($unset, null, $scope) ?? $unset)($owner, $property->reflection->name);
    }

    private static function isPlainObject(mixed $value): bool
    {
        return (
            $value instanceof stdClass
            || is_object($value)
            && !$value instanceof Module
            && !Property::isBuiltIn($value::class)
            && (new ReflectionClass($value))->isUserDefined()
        );
    }

    private function isCarried(object $module, Property $property, mixed $value, mixed $before): bool
    {
        if (in_array($module, $this->closures->references, true)) {
            // An array that grows is a log, which must keep every shard's entries.
            $isLog =
                is_array($value)
                && count($value, COUNT_RECURSIVE) !== count(is_array($before) ? $before : [], COUNT_RECURSIVE);
            return !$isLog && MutableProperties::isPlain($value);
        }
        $isRead = array_key_exists($property->reflection->name, $this->read) || array_key_exists('', $this->read);
        if (!$module instanceof Module) {
            // Its arrays are logs more often than not, which must keep every shard's entries.
            return ($isRead || array_key_exists(spl_object_id($module), $this->bound)) && is_scalar($value);
        }
        return (
            $property->role === TensorRole::Buffer
            || $isRead
            && !Property::isBuiltIn($property->reflection->class)
            && !array_key_exists($property->mangled, ForwardWrites::of($module)->replaced)
        );
    }

    /** @param class-string $class */
    private function noteReads(string $class): void
    {
        for ($owner = $class; $owner !== false && !Property::isBuiltIn($owner); $owner = get_parent_class($owner)) {
            foreach ((new ReflectionClass($owner))->getMethods() as $method) {
                foreach (Native::memberAccesses($owner, $method->name) as [$kind, $name]) {
                    $this->read += $kind === 'r' && $method->class === $owner ? [$name => true] : [];
                }
            }
        }
    }

    /**
     * @param array<array-key, array<string, mixed>> $first
     * @param array<array-key, array<string, mixed>> $other
     */
    private function expectSame(array $first, array $other): void
    {
        foreach ($first === $other ? [] : array_keys($first + $other) as $path) {
            [$these, $those] = [$first[$path] ?? [], $other[$path] ?? []];
            foreach (array_keys($these + $those) as $mangled) {
                $only = [$mangled => true];
                if (
                    Agreement::described(array_intersect_key(
                        $these,
                        $only,
                    )) !== Agreement::described(array_intersect_key($those, $only))
                ) {
                    $label = Property::of($this->modules[$path], $mangled)->reflection->name;
                    throw new ArgumentException(
                        "fit: the shards of a batch leave different values in {$path}->{$label}, and there is no one to"
                        . ' keep. Mark a running statistic #[Buffer] and a cache #[Buffer(persistent: false)], append a log to an array, or pass shards: 1.',
                    );
                }
            }
        }
    }
}
