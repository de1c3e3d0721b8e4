<?php

declare(strict_types=1);

namespace Talario\Tests;

final class SequenceExamplesTest extends TestCase
{
    private const GPT = self::ROOT . '/examples/char-gpt.php';

    public function testTheGptLearnsToSpell(): void
    {
        [$status, $output] = self::php([self::GPT, '--steps=150', '--length=200', '--prompt=At noon']);
        $found = preg_match('/Step 150: .*validation loss ([\d.]+)\n\n(At noon.{200})\n$/s', $output, $end);
        self::assertSame([0, 1], [$status, $found], $output);
        // Knowing only the character before gives 1.64.
        self::assertLessThan(0.8, (float) $end[1], $output);
        self::assertGreaterThanOrEqual(3, substr_count($end[2], ' the '), $output);
    }

    public function testTheGptReadsAFileOrSaysWhyNot(): void
    {
        $file = tmpfile();
        $path = stream_get_meta_data($file)['uri'];
        $run = static fn(string ...$options) => self::php([self::GPT, "--text={$path}", ...$options]);
        self::assertSame([1, "the text has 0 characters, and needs 330 or more\n"], $run());

        fwrite($file, str_repeat('tick tock ', 33));
        [$status, $output] = $run('--steps=2', '--length=19');
        self::assertSame(0, $status, $output);
        self::assertStringContainsString('Embedding(6, 64)', $output);
        self::assertSame(
            [1, "the prompt must be one or more of the characters that the text has\n"],
            $run('--prompt=tack'),
        );

        fclose($file);
        self::assertSame([1, "cannot read {$path}\n"], $run());
    }

    public function testTheLstmBeatsBothNaiveForecasts(): void
    {
        [$status, $output] = self::php([self::ROOT . '/examples/lstm-forecast.php', '--epochs=4']);
        $found = preg_match('/last hour +([\d.]+)\n.*day before +([\d.]+)\n.*LSTM +([\d.]+)\n$/', $output, $errors);
        self::assertSame([0, 1], [$status, $found], $output);
        self::assertLessThan(0.6 * min((float) $errors[1], (float) $errors[2]), (float) $errors[3], $output);
    }
}
