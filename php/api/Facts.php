<?php

declare(strict_types=1);

namespace Talario\Api;

use BackedEnum;
use ReflectionClass;

/** The lines for one class. */
final class Facts
{
    private readonly Notation $notation;
    private readonly Visibility $visibility;

    /** @param ReflectionClass<object> $class */
    public function __construct(
        private readonly ReflectionClass $class,
        bool $inherited,
    ) {
        $this->notation = new Notation($class);
        $this->visibility = new Visibility($class, $inherited);
    }

    /** @return list<string> */
    public function lines(): array
    {
        $methods = array_values(array_filter($this->class->getMethods(), $this->visibility->isListed(...)));
        return [
            ...$this->nature(),
            ...$this->parents(),
            ...$this->values(),
            ...array_map($this->notation->method(...), $methods),
        ];
    }

    /** @return list<string> */
    private function nature(): array
    {
        [$class, $constructor] = [$this->class, $this->class->getConstructor()];
        $isOurs = $constructor !== null && Visibility::isInternal($constructor);
        $facts = match (true) {
            $class->isInterface() => ['is an interface'],
            $class->isTrait() => ['is a trait'],
            $class->isEnum() => ['is an enum'],
            $isOurs => ['is a class'],
            default => array_keys(array_filter([
                'is a class' => true,
                'can be extended' => !$class->isFinal(),
                'can be constructed' => $class->isInstantiable(),
            ])),
        };
        return array_map(static fn(string $fact): string => "{$class->name} {$fact}", $facts);
    }

    /** @return list<string> */
    private function parents(): array
    {
        $name = $this->class->name;
        $parents = array_map(strval(...), array_keys((array) class_parents($name) + (array) class_implements($name)));
        // A framework's own hierarchy differs between its versions.
        $parents = array_filter($parents, static fn(string $parent): bool => !str_starts_with($parent, 'Illuminate\\'));
        $parents = array_values(array_filter($parents, Visibility::isPublic(...)));
        return array_map(static fn(string $parent): string => "{$name} is a {$parent}", $parents);
    }

    /** @return list<string> */
    private function values(): array
    {
        $lines = [];
        foreach (array_filter($this->class->getReflectionConstants(), $this->visibility->isListed(...)) as $constant) {
            /** @var mixed $value */
            $value = $constant->getValue();
            $lines[] =
                "{$this->class->name}::{$constant->name} = "
                . Notation::value($value instanceof BackedEnum ? $value->value : $value);
        }
        foreach (array_filter($this->class->getProperties(), $this->visibility->isListed(...)) as $property) {
            $lines[] = "{$this->class->name}::\${$property->name}: " . $this->notation->type($property->getType());
            if (!$property->isReadOnly()) {
                $lines[] = "{$this->class->name}::\${$property->name} can be written";
            }
        }
        return $lines;
    }
}
