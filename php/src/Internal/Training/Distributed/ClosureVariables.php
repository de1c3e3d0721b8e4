<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Closure;
use ReflectionFunction;
use ReflectionReference;
use stdClass;
use Talario\Exception\ArgumentException;

/**
 * What closures, and those that they bind, can keep from one call to the next.
 *
 * @internal
 */
final class ClosureVariables
{
    /** @var array<string, stdClass> By closure: properties that are references to what it binds by reference. */
    public array $references = [];

    /** @var array<string, object> The objects that they bind, by name. */
    public array $objects = [];

    /** @var array<string, ReflectionFunction> */
    private array $functions = [];

    /** @var list<Closure> */
    private array $seen = [];

    /** @var array<string, array<array-key, mixed>> */
    private array $statics = [];

    public function add(string $path, Closure $closure): void
    {
        if (in_array($closure, $this->seen, true)) {
            return;
        }
        $this->seen[] = $closure;
        $function = new ReflectionFunction($closure);
        $this->functions[$path] = $function;
        $variables = $function->getClosureUsedVariables();
        $this->addReferences("{$path}->use", $variables);
        /** @var mixed $value */
        foreach ($variables + ['this' => $function->getClosureThis()] as $name => $value) {
            if ($value instanceof Closure) {
                $this->add("{$path}->{$name}", $value);
            } elseif (is_object($value)) {
                $this->objects["{$path}->{$name}"] = $value;
            }
        }
    }

    /** @param array<array-key, mixed> $variables */
    private function addReferences(string $path, array $variables): void
    {
        $references = [];
        foreach (array_keys($variables) as $name) {
            if (ReflectionReference::fromArrayElement($variables, $name) !== null) {
                $references[$name] = &$variables[$name];
            }
        }
        $this->references += $references === [] ? [] : [$path => (object) $references];
    }

    public function rememberStatics(): void
    {
        $numbers = static fn(ReflectionFunction $function): array => array_map(
            static fn(mixed $value): mixed => $value,
            array_filter(
                array_diff_key($function->getStaticVariables(), $function->getClosureUsedVariables()),
                is_scalar(...),
            ),
        );
        $this->statics = array_filter(array_map($numbers, $this->functions));
    }

    /** PHP has no way to put a static variable back. */
    public function expectSameStatics(): void
    {
        foreach ($this->statics as $path => $before) {
            $name = array_key_first(array_diff_assoc($before, array_filter(
                $this->functions[$path]->getStaticVariables(),
                is_scalar(...),
            )));
            if ($name !== null) {
                throw new ArgumentException(
                    "fit: {$path} changes its static variable \${$name}, which would depend on the number of processes."
                    . " Bind it with use (&\${$name}), or pass shards: 1.",
                );
            }
        }
    }
}
