<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Api\Compatibility;

final class ApiTest extends TestCase
{
    private const OLD = [
        'A is a class',
        'A can be constructed',
        'A::$size can be written',
        'A::run(int $x, array $y = [1,2]): int|string',
        'B is an interface',
        'B::fit(int $x): void abstract open',
        'ini talario.device',
    ];

    public function testTheListingIsKeptAndCurrent(): void
    {
        $folder = self::ROOT . '/php/api';
        [$status, $output] = self::php(['-d', 'error_reporting=' . (E_ALL & ~E_DEPRECATED), "{$folder}/list.php"]);
        self::assertSame(0, $status, $output);
        self::assertSame(
            file("{$folder}/listing.txt", FILE_IGNORE_NEW_LINES),
            explode("\n", trim($output)),
            'run `cargo xtask census`',
        );
    }

    public static function changes(): array
    {
        return [
            'an optional parameter' => [3, 'A::run(int $x, array $y = [1,2], bool $z = false): int|string', true],
            'wider parameters, a default and a narrower result' => [
                3,
                'A::run(float|int $x = 1, mixed $y = [1,2]): int',
                true,
            ],
            'a new method' => [7, 'A::stop(int $x): void', true],
            'a new interface' => [7, 'C::stop(): void abstract open', true],
            'a required parameter' => [3, 'A::run(int $x, array $y = [1,2], bool $z): int|string', false],
            'a parameter less' => [3, 'A::run(int $x): int|string', false],
            'a renamed parameter' => [3, 'A::run(int $n, array $y = [1,2]): int|string', false],
            'another default' => [3, 'A::run(int $x, array $y = [1,3]): int|string', false],
            'no default' => [3, 'A::run(int $x, array $y): int|string', false],
            'another type' => [3, 'A::run(string $x, array $y = [1,2]): int|string', false],
            'a wider result' => [3, 'A::run(int $x, array $y = [1,2]): int|null|string', false],
            'made protected' => [3, 'A::run(int $x, array $y = [1,2]): int|string protected', false],
            'a renamed method' => [3, 'A::go(int $x, array $y = [1,2]): int|string', false],
            'made readonly' => [2, 'A::$size: int', false],
            'a parameter that overrides lack' => [5, 'B::fit(int $x, int $y = 0): void abstract open', false],
            'a method that implementations lack' => [7, 'B::stop(): void abstract open', false],
            'a renamed setting' => [6, 'ini talario.backend', false],
        ];
    }

    /** @dataProvider changes */
    public function testAChangeIsJudged(int $at, string $line, bool $isCompatible): void
    {
        require_once self::ROOT . '/php/api/Compatibility.php';
        require_once self::ROOT . '/php/api/MethodChange.php';
        self::assertCount(
            $isCompatible ? 0 : 1,
            Compatibility::breaks(self::OLD, array_replace(self::OLD, [$at => $line])),
        );
    }
}
