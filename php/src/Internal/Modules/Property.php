<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use ArrayObject;
use ReflectionProperty;
use Talario\Exception\ArgumentException;
use Talario\NN\Buffer;

/**
 * A property of any visibility, and what its declaration says about the tensors in it.
 *
 * @internal
 */
final class Property
{
    /** Past this depth, an array is assumed to contain itself. */
    private const MAX_DEPTH = 64;

    /** @var array<string, array<string, self>> By class and mangled name, since `parameters()` may run on every step. */
    private static array $known = [];

    public readonly Key $key;

    /** The role of every tensor in it, or null if that depends on the tensor. */
    public readonly ?TensorRole $role;

    private function __construct(
        public readonly ReflectionProperty $reflection,
        public readonly string $mangled,
    ) {
        $this->key = ($reflection->getAttributes(Key::class)[0] ?? null)?->newInstance() ?? new Key($reflection->name);
        $buffer = ($reflection->getAttributes(Buffer::class)[0] ?? null)?->newInstance();
        $this->role = match (true) {
            $buffer !== null => $buffer->persistent ? TensorRole::Buffer : TensorRole::NonPersistentBuffer,
            self::isBuiltIn($reflection->class) => TensorRole::Parameter,
            default => null,
        };
    }

    /** @param string $mangled "\0Class\0name" if private, "\0*\0name" if protected, and "name" if public */
    public static function of(object $owner, string $mangled): self
    {
        return self::$known[$owner::class][$mangled] ??= new self(self::reflect($owner, $mangled), $mangled);
    }

    /** Whether a class is one of this package's layers, or a part of one. */
    public static function isBuiltIn(string $class): bool
    {
        // An anonymous class's name starts with its parent's.
        $isOurs = str_starts_with($class, 'Talario\\NN\\') || str_starts_with($class, 'Talario\\Internal\\');
        return $isOurs && !str_contains($class, '@anonymous');
    }

    public function write(object $owner, mixed $value): void
    {
        // From PHP 8.4, setValue() would run the property's hook on a value that has been through it.
        $set = PHP_VERSION_ID >= 80_400 ? 'setRawValue' : 'setValue';
        // @mago-expect analysis:unavailable-method
        $this->reflection->{$set}($owner, $value);
    }

    /** Like `write`, from within the owner's `__clone`, where a readonly property may be set again. */
    public function writeInClone(object $clone, mixed $value): void
    {
        if (PHP_VERSION_ID < 80_300 && $this->reflection->isReadOnly()) {
            // PHP allows that only from 8.3. Before, an ArrayObject is the one way to do it.
            (new ArrayObject($clone))->offsetSet($this->mangled, $value);
        } else {
            $this->write($clone, $value);
        }
    }

    /** Keeps a walk through the property's arrays from going on for ever. */
    public function expectDepth(int $depth): void
    {
        if ($depth > self::MAX_DEPTH) {
            throw new ArgumentException("the property {$this->label()} contains itself");
        }
    }

    public function label(): string
    {
        return "{$this->reflection->class}::\${$this->reflection->name}";
    }

    private static function reflect(object $owner, string $mangled): ReflectionProperty
    {
        $end = strrpos($mangled, "\0");
        // An anonymous class has a NUL in its own name.
        $class = $end === false ? '*' : substr($mangled, 1, $end - 1);
        $name = $end === false ? $mangled : substr($mangled, $end + 1);
        $property = new ReflectionProperty(class_exists($class, false) ? $class : $owner, $name);
        // Only the class that declares a readonly property can set it.
        return $property->isReadOnly() ? new ReflectionProperty($property->class, $name) : $property;
    }
}
