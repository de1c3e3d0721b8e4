<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use Talario\Internal\Native;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * The tensors and modules in one module's own properties, or in arrays there, in PyTorch's order.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect One pass orders and classifies the members, since it is hot.
 */
final class DirectMembers
{
    /**
     * Each with its dotted name, its role if it is a tensor, its property, and its keys within that.
     *
     * @var list<array{string, Tensor|Module, ?TensorRole, Property, list<array-key>}>
     */
    public array $all = [];

    /** @var array<string, bool> The properties that hold activations. */
    public readonly array $marks;

    public function __construct(Module $module)
    {
        $values = get_mangled_object_vars($module);
        /** @var ?array<string, bool> $marks */
        $marks = $values[Activations::MARKS] ?? null;
        $this->marks = Activations::properties($module, $marks);
        $buffers = [];
        $nested = [];
        /** @var mixed $value */
        foreach ($values as $mangled => $value) {
            if ($value instanceof Tensor) {
                $property = Property::of($module, (string) $mangled);
                $member = [
                    $property->key->name,
                    $value,
                    $property->role ?? $this->role($value, $property, false),
                    $property,
                    [],
                ];
                if ($property->role === TensorRole::Parameter || $property->role === null) {
                    $this->all[] = $member;
                } else {
                    $buffers[] = $member;
                }
            } elseif ($value instanceof Module || is_array($value)) {
                $nested[$mangled] = $value;
            }
        }
        array_push($this->all, ...$buffers);
        foreach ($nested as $mangled => $value) {
            $property = Property::of($module, (string) $mangled);
            $this->collect($value, $property->key->name, $property, []);
        }
    }

    /** @return array<array-key, Module> By name. A shared one has several. */
    public function modules(): array
    {
        $modules = [];
        foreach ($this->all as [$name, $member]) {
            if ($member instanceof Module) {
                $modules[$name] = $member;
            }
        }
        return $modules;
    }

    public static function join(string $path, string $name): string
    {
        return $path === '' ? $name : "{$path}.{$name}";
    }

    /** @param list<array-key> $keys */
    private function collect(mixed $value, string $name, Property $property, array $keys): void
    {
        if ($value instanceof Module) {
            $this->all[] = [$name, $value, null, $property, $keys];
        } elseif ($value instanceof Tensor) {
            $this->all[] = [$name, $value, $property->role ?? $this->role($value, $property, true), $property, $keys];
        } elseif (is_array($value)) {
            $this->collectEach($value, $name, $property, $keys);
        }
    }

    /**
     * @param array<array-key, mixed> $values
     * @param list<array-key> $keys
     */
    private function collectEach(array $values, string $name, Property $property, array $keys): void
    {
        $property->expectDepth(count($keys));
        foreach (array_keys($values) as $key) {
            $this->collect($values[$key], self::join($name, (string) $key), $property, [...$keys, $key]);
        }
    }

    private function role(Tensor $tensor, Property $property, bool $isInArray): TensorRole
    {
        if (array_key_exists($property->mangled, $this->marks)) {
            // A forward pass may add a parameter to an array.
            return $isInArray && Native::isParameter($tensor) ? TensorRole::Parameter : TensorRole::Activation;
        }
        return match (true) {
            Native::isParameter($tensor) => TensorRole::Parameter,
            $tensor->isLeaf() => TensorRole::Constant,
            $property->reflection->isReadOnly() => TensorRole::Parameter,
            // A computed tensor that may be null is taken for an activation, since a weight seldom may.
            $property->reflection->getType()?->allowsNull() ?? true => TensorRole::Activation,
            default => TensorRole::Computed,
        };
    }
}
