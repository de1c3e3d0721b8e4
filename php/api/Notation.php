<?php

declare(strict_types=1);

namespace Talario\Api;

use BackedEnum;
use ReflectionClass;
use ReflectionMethod;
use ReflectionParameter;
use ReflectionType;

/** How the listing writes a class's methods, types and values. A method is `open` if it can be overridden. */
final class Notation
{
    /** @param ReflectionClass<object> $class */
    public function __construct(
        private readonly ReflectionClass $class,
    ) {}

    public function method(ReflectionMethod $method): string
    {
        $isOpen = !$this->class->isFinal() && !$method->isFinal() && !$method->isConstructor();
        $modifiers = array_keys(array_filter([
            ' static' => $method->isStatic(),
            ' protected' => $method->isProtected(),
            ' abstract' => $method->isAbstract(),
            ' open' => $isOpen,
        ]));
        $parameters = implode(', ', array_map($this->parameter(...), $method->getParameters()));
        $result = $method->isConstructor() ? 'void' : $this->type($method->getReturnType());
        return "{$this->class->name}::{$method->name}({$parameters}): {$result}" . implode('', $modifiers);
    }

    private function parameter(ReflectionParameter $parameter): string
    {
        $name =
            ($parameter->isPassedByReference() ? '&' : '')
            . ($parameter->isVariadic() ? '...' : '')
            . "\${$parameter->name}";
        $default = $parameter->isDefaultValueAvailable() ? ' = ' . self::value($parameter->getDefaultValue()) : '';
        return "{$this->type($parameter->getType())} {$name}{$default}";
    }

    /** In one form, whichever way it is written and whichever PHP prints it. */
    public function type(?ReflectionType $type): string
    {
        $text = str_replace(['?', 'iterable'], ['null|', 'array|Traversable'], (string) ($type ?? 'mixed'));
        $members = array_map(
            fn(string $member): string => $member === 'self' ? $this->class->name : $member,
            explode('|', $text),
        );
        sort($members, SORT_STRING);
        return implode('|', $members);
    }

    /** It has no spaces, so that a line can be taken apart. */
    public static function value(mixed $value): string
    {
        $text = match (true) {
            is_object($value) && !$value instanceof BackedEnum => $value::class,
            is_float($value) => var_export($value, true),
            default => (string) json_encode($value, JSON_PRESERVE_ZERO_FRACTION | JSON_UNESCAPED_SLASHES),
        };
        return str_replace(' ', '\\u0020', $text);
    }
}
