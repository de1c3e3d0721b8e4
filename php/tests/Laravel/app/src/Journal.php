<?php

declare(strict_types=1);

namespace App;

/** What has happened, in any of the application's processes. */
final class Journal
{
    public static function note(string $kind, mixed $value): void
    {
        file_put_contents(base_path("{$kind}.jsonl"), json_encode($value) . "\n", FILE_APPEND | LOCK_EX);
    }

    public static function read(string $kind): array
    {
        $text = is_file(base_path("{$kind}.jsonl")) ? file_get_contents(base_path("{$kind}.jsonl")) : '';
        return array_map(static fn($line) => json_decode($line, true), array_slice(explode("\n", $text), 0, -1));
    }

    /** Stops here, if the process was started to, until the test kills it or lets it go on. */
    public static function pass(string $point): void
    {
        if (getenv('HOLD_AT') !== $point) {
            return;
        }
        self::note('holding', $point);
        for ($wait = 0; $wait < 6000 && self::read('go') === []; $wait++) {
            usleep(10_000);
        }
    }
}
