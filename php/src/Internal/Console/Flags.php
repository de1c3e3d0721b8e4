<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\InputInterface;

/**
 * Parses a command's arguments and options. Its errors are Symfony's, which need no extension and give exit status 2.
 *
 * @internal
 */
final class Flags
{
    public function __construct(
        private readonly InputInterface $input,
    ) {}

    public function path(string $argument): string
    {
        return self::local((string) $this->input->getArgument($argument));
    }

    /** @return list<string> */
    public function paths(string $option): array
    {
        return array_map(self::local(...), $this->texts($option));
    }

    public function output(): ?string
    {
        $path = $this->text('output');
        return $path === null ? null : self::local($path);
    }

    public function text(string $name): ?string
    {
        /** @var ?string */
        return $this->input->getOption($name);
    }

    /** @return list<string> */
    public function texts(string $name): array
    {
        /** @var list<string> */
        return $this->input->getOption($name);
    }

    public function bool(string $name): ?bool
    {
        /** @var ?bool */
        return $this->input->getOption($name);
    }

    /** @param list<string> $choices */
    public function choice(string $name, array $choices): ?string
    {
        $value = $this->text($name);
        return $value === null || in_array($value, $choices, true)
            ? $value
            : throw $this->refusal($name, 'one of ' . implode(', ', $choices));
    }

    public function integer(string $name): ?int
    {
        $value = $this->text($name);
        return match ($value) {
            null => null,
            (string) (int) $value => (int) $value,
            default => throw $this->refusal($name, 'a whole number'),
        };
    }

    public function share(string $name): float
    {
        $value = $this->text($name);
        return is_numeric($value) && (float) $value >= 0 && (float) $value < 1
            ? (float) $value
            : throw $this->refusal($name, 'at least 0 and less than 1');
    }

    private function refusal(string $name, string $wanted): InvalidOptionException
    {
        return new InvalidOptionException("--{$name} must be {$wanted}, not '{$this->text($name)}'");
    }

    /** Refuses a URL, which PHP's file functions would fetch. */
    public static function local(string $path): string
    {
        return $path === '' || str_contains($path, '://')
            ? throw new InvalidOptionException("'{$path}' is not a local path")
            : $path;
    }
}
