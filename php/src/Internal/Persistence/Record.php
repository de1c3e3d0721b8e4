<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use ReflectionClass;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Persistable;

/**
 * One saved object, whose class is checked to implement `Persistable`.
 *
 * @internal
 */
final class Record
{
    private const CLASS_NAME = '/^(?:[a-z_\x80-\xff][\w\x80-\xff]*+(?:\\\\(?!$)|$))++$/iD';
    private const OBJECT = ['class' => '', 'data' => [], 'properties' => []];
    private const MODULE = [...self::OBJECT, 'training' => true, 'tensors' => [], 'modules' => [], 'frozen' => []];

    /**
     * @param class-string<Persistable> $class
     * @param array<array-key, mixed> $data encoded
     * @param array<array-key, mixed> $properties encoded: those that the constructor does not give back
     * @param array<array-key, string> $tensors a module's own: their names in the weights, by state-dict key
     * @param array<array-key, int> $modules a module's children: their numbers, by name
     * @param array<array-key, mixed> $frozen the keys of a custom module's frozen parameters
     */
    private function __construct(
        public readonly string $class,
        public readonly array $data,
        public readonly array $properties,
        public readonly bool $training = false,
        public readonly array $tensors = [],
        public readonly array $modules = [],
        public readonly array $frozen = [],
    ) {}

    public static function parse(mixed $node): self
    {
        /** @var array<array-key, mixed> $fields */
        $fields = TypeCheck::like($node, [], 'an object') + ['properties' => []];
        $class = self::persistable(TypeCheck::like($fields['class'] ?? null, '', "an object's class"));
        if (!self::namesModule($class)) {
            $object = TypeCheck::like($fields, self::OBJECT, $class);
            return new self($class, $object['data'], $object['properties']);
        }
        /** @var array{data: array<mixed>, properties: array<mixed>, frozen: array<mixed>, training: bool, tensors: array<mixed>, modules: array<mixed>} $module */
        $module = TypeCheck::like($fields + ['frozen' => []], self::MODULE, $class);
        return new self(
            $class,
            $module['data'],
            $module['properties'],
            $module['training'],
            array_map(static fn(mixed $name): string => TypeCheck::like(
                $name,
                '',
                "a tensor's name",
            ), $module['tensors']),
            array_map(static fn(mixed $id): int => TypeCheck::like($id, 0, "a module's number"), $module['modules']),
            $module['frozen'],
        );
    }

    public function isModule(): bool
    {
        return self::namesModule($this->class);
    }

    /** @param array<string, mixed> $data */
    public function build(array $data): Persistable
    {
        // @mago-expect analysis:possibly-static-access-on-interface
        return $this->class::fromSaved($data);
    }

    private static function namesModule(string $class): bool
    {
        return is_a($class, Module::class, true);
    }

    /** @return class-string<Persistable> */
    private static function persistable(string $class): string
    {
        // The name is checked first, since an autoloader turns it into a path.
        if (preg_match(self::CLASS_NAME, $class) !== 1 || !class_exists($class)) {
            throw new ArgumentException("there is no class '{$class}'; load the code that defines it first");
        }
        if (!is_a($class, Persistable::class, true) || (new ReflectionClass($class))->isAbstract()) {
            throw new ArgumentException("{$class} is abstract or does not implement " . Persistable::class);
        }
        return $class;
    }
}
