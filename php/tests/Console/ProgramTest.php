<?php

declare(strict_types=1);

namespace Talario\Tests\Console;

final class ProgramTest extends ConsoleCase
{
    /** @dataProvider misuses */
    public function testMisuseIsOneLineAndStatus2(string $cause, string ...$arguments): void
    {
        $this->assertFails($cause, $arguments, 2);
    }

    public static function misuses(): array
    {
        $train = ['train', 'data.csv', '--label=y', '--output=model'];
        return [
            ['"trian" is not defined', 'trian'],
            ['missing: "model"', 'predict'],
            ['"--fast" option does not exist', ...$train, '--fast'],
            ['with --label', 'train', 'data.csv', '--output=model'],
            ['with --output', 'train', 'data.csv', '--label=y'],
            ["one of trees, linear, mlp, neighbors, not 'forest'", ...$train, '--estimator=forest'],
            ["less than 1, not '20'", ...$train, '--holdout=20'],
            ["a whole number, not '1.5'", ...$train, '--seed=1.5'],
            ['--ignore names the label', ...$train, '--ignore=y'],
            ["not 'x=text'", ...$train, '--type=x=text'],
            ['not a local path', 'inspect', 'php://stdin'],
        ];
    }

    /** @dataProvider unclearFiles */
    public function testTheReaderAsksForFlagsAndNotForPhpArguments(string $advice, string $csv, string ...$flags): void
    {
        $this->assertFails($advice, ['inspect', $this->file('data.csv', $csv), ...$flags]);
    }

    public static function unclearFiles(): array
    {
        return [
            ['pass --decimal=. or --decimal=,', "a;b\n1,234;x\n"],
            ['pass --date-format=d/m/Y or --date-format=m/d/Y', "a,b\n03/04/2025,1\n"],
            ['such as --years-from=1930', "a,b\n25/03/55,1\n01/02/85,2\n"],
            ['pass --header or --no-header', "Al,31\nBo,45\n"],
            ['pass --delimiter if', "a,b\n1,2\n3,4\n5,6,7\n"],
            ['pass --encoding=utf-16le', "a,b\n1,2\0\n"],
            ['such as --encoding=windows-1252', "a,b\né,1\n\xe9,2\n"],
            ["pass --type='it'\\''s \$a=string'", "it's \$a,b\n1,1\n2,2\nx,3\n"],
            ['keep it with --type=a=string', "a,b\nx,1\ny,2\nTotal,3\n"],
            ['--delimiter must be', "a,b\n1,2\n", '--delimiter=ab'],
            ['--decimal must be', "a,b\n1,2\n", '--decimal=x'],
            ["--date-format 'd/m' has no year", "a,b\n1,2\n", '--date-format=d/m'],
        ];
    }

    public function testTextFromFilesCannotCommandATerminal(): void
    {
        $text = "<error>a</error>\e[2J\u{9b}\u{202e}";
        $file = $this->table("{$text},y", 20, static fn(int $i): string => ($i % 2) === 0 ? "1,{$text}" : '2,b');
        $outputs = [
            $this->train($file, 'y'),
            $this->succeed('inspect', $file),
            $this->succeed('inspect', 'model'),
            $this->talario(['train', $file, '--label=z', '--output=model'])[2],
            $this->talario(['predict', 'model', $file], stdout: ['pty'])[1],
        ];
        foreach ($outputs as $output) {
            self::assertStringContainsString('<error>a</error>\u001b[2J\u009b\u202e', $output);
            self::assertDoesNotMatchRegularExpression('/[\e\x{9b}\x{202e}]/u', $output);
        }
        self::assertSame($text, $this->predict($file)[0]['prediction']);
    }

    public function testAFailedWriteIsAnErrorAndAClosedPipeIsQuiet(): void
    {
        $this->trainThreshold();
        $file = $this->table('x', 50_000, static fn(): string => '1.5');
        self::assertSame(
            [1, '', "talario: cannot write the output: No space left on device\n"],
            $this->talario(['predict', 'model', $file], stdout: ['file', '/dev/full', 'w']),
        );
        $php = [PHP_BINARY, '-dextension=' . getenv('TALARIO_TEST_EXTENSION')];
        $command = ['sh', '-c', '"$@" | head -n 1', 'sh', ...$php, self::PROGRAM, 'predict', 'model', $file];
        self::assertSame([0, "x,prediction\n", ''], $this->execute($command));
    }

    public function testAFatalErrorIsOneLineToo(): void
    {
        $file = $this->file('data.csv', "a,b\n1," . str_repeat('z', 9_000_000) . "\n");
        [$status, $output, $errors] = $this->talario(['inspect', $file], ['memory_limit=8M']);
        self::assertMatchesRegularExpression('/^talario: [^\n]*memory[^\n]*\n$/D', $errors);
        self::assertSame([true, ''], [$status !== 0, $output]);
    }
}
