<?php

declare(strict_types=1);

namespace Talario\Api;

use ReflectionClass;
use ReflectionClassConstant;
use ReflectionMethod;
use ReflectionProperty;

/** Which members of a class are API: the public ones, and an abstract class's protected methods, unless `@internal`. */
final class Visibility
{
    /** @param ReflectionClass<object> $class */
    public function __construct(
        private readonly ReflectionClass $class,
        private readonly bool $inherited,
    ) {}

    public static function isPublic(string $class): bool
    {
        return !str_contains($class, '\\Internal\\');
    }

    public function isListed(ReflectionMethod|ReflectionProperty|ReflectionClassConstant $member): bool
    {
        $owner = $member->getDeclaringClass()->name;
        $isForSubclasses = $member instanceof ReflectionMethod && $member->isProtected() && $this->class->isAbstract();
        return !in_array(
            false,
            [
                $member->isPublic() || $isForSubclasses,
                str_starts_with($owner, 'Talario\\'),
                $this->inherited || $owner === $this->class->name || !self::isPublic($owner),
                !self::isInternal($member),
                !$this->isFromOutside($member),
            ],
            true,
        );
    }

    public static function isInternal(ReflectionMethod|ReflectionProperty|ReflectionClassConstant $member): bool
    {
        return (
            str_contains((string) $member->getDocComment(), '@internal')
            || $member instanceof ReflectionMethod
            && $member->hasPrototype()
            && self::isInternal($member->getPrototype())
        );
    }

    /** Whether a trait of another project brings it. */
    private function isFromOutside(ReflectionMethod|ReflectionProperty|ReflectionClassConstant $member): bool
    {
        foreach ($this->class->getTraits() as $trait) {
            $has = $member instanceof ReflectionMethod
                ? $trait->hasMethod($member->name)
                : $trait->hasProperty($member->name);
            if ($has && !str_starts_with($trait->name, 'Talario\\')) {
                return true;
            }
        }
        return false;
    }
}
