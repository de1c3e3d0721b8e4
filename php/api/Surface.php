<?php

declare(strict_types=1);

namespace Talario\Api;

use FilesystemIterator;
use RecursiveDirectoryIterator;
use RecursiveIteratorIterator;
use ReflectionClass;
use ReflectionExtension;
use Talario\Internal\Console\Program;

/** All that a program may depend on, as one fact to a line. */
final class Surface
{
    /**
     * @param bool $inherited whether a class also lists what it has from a public parent
     * @return list<string>
     */
    public static function lines(bool $inherited): array
    {
        $extension = new ReflectionExtension('talario');
        $lines = array_map(
            static fn(int|string $name): string => "ini {$name}",
            array_keys($extension->getINIEntries()),
        );
        foreach ([...$extension->getClassNames(), ...self::packageClasses()] as $name) {
            if (Visibility::isPublic($name)) {
                $lines = [...$lines, ...(new Facts(new ReflectionClass($name), $inherited))->lines()];
            }
        }
        $lines = [...$lines, ...self::commands()];
        sort($lines, SORT_STRING);
        return $lines;
    }

    /** @return list<string> */
    private static function packageClasses(): array
    {
        [$folder, $names] = [dirname(__DIR__) . '/src', []];
        /** @var iterable<string, mixed> $files */
        $files = new RecursiveIteratorIterator(new RecursiveDirectoryIterator($folder, FilesystemIterator::SKIP_DOTS));
        foreach ($files as $path => $_) {
            $names[] = 'Talario' . strtr(substr($path, strlen($folder), -strlen('.php')), '/', '\\');
        }
        return $names;
    }

    /** @return list<string> */
    private static function commands(): array
    {
        [$program, $lines] = [new Program(), []];
        foreach ($program->all() as $name => $command) {
            if (!str_starts_with($command::class, 'Talario\\')) {
                continue;
            }
            $definition = $command->getDefinition();
            $lines[] = rtrim("talario {$name} " . strtoupper(implode(' ', array_keys($definition->getArguments()))));
            foreach (array_diff_key($definition->getOptions(), $program->getDefinition()->getOptions()) as $option) {
                $value = $option->acceptValue() ? '=' . (string) json_encode($option->getDefault()) : '';
                $short = $option->getShortcut() === null ? '' : " -{$option->getShortcut()}";
                $lines[] = "talario {$name} --{$option->getName()}{$value}{$short}";
            }
        }
        return $lines;
    }
}
