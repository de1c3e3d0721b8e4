<?php

declare(strict_types=1);

namespace Talario\Tests\Manual;

final class Page
{
    public const ROOT = __DIR__ . '/../../..';

    /** Its blocks of code in one language. */
    public static function blocks(string $page, string $language): array
    {
        preg_match_all("/^```{$language}\\n(.*?)^```/ms", file_get_contents(self::ROOT . "/{$page}"), $found);
        return $found[1];
    }

    /** The PHP blocks, after any that set the scene, each with the imports of all before it. */
    public static function samples(string $page, string ...$scene): array
    {
        $imports = [];
        $collect = static function (array $use) use (&$imports): string {
            foreach (explode(', ', $use[2] ?? '') as $member) {
                $imports[preg_replace('/.*[\\\\ ]/', '', $use[1] . $member)] = "use {$use[1]}{$member};";
            }
            return '';
        };
        $samples = [];
        foreach ([...$scene, ...self::blocks($page, 'php')] as $block) {
            $code = preg_replace_callback('/^use ([\w\\\\]+)(?:\{(.*)\})?;$/m', $collect, $block);
            $samples[] = implode('', $imports) . $code;
        }
        return $samples;
    }

    public static function all(): array
    {
        $paths = [...glob(self::ROOT . '/*.md'), ...glob(self::ROOT . '/docs/*.md')];
        return array_map(static fn($path) => substr($path, strlen(self::ROOT) + 1), $paths);
    }
}
