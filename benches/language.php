<?php

/**
 * Runs language models in GGUF files beside llama.cpp, and prints the ratios.
 *
 *     language.php --models=FILE,... [--llama-cpp=FOLDER] [--device=NAME] [--threads=N]
 *                  [--only=write,read,perplexity,memory,turn,batch]
 */

declare(strict_types=1);

namespace Talario\Benches;

use RuntimeException;
use Talario\Benches\Serving\Server;
use Talario\Engine;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\NN\Functional as F;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Tokenizer;
use Talario\Tensor;
use ValueError;

require __DIR__ . '/measures.php';
require __DIR__ . '/LlamaCpp.php';
require __DIR__ . '/serving/Server.php';

const NEW_TOKENS = 64;

const PROMPT_TOKENS = 512;

/** Perplexity is taken over this many stretches of `PROMPT_TOKENS`. */
const CHUNKS = 8;

const BATCH = 8;

/**
 * Tokens a second. Each prompt starts with another word, so that nothing of the last one can be used again.
 *
 * @return array{float, float} Talario's, and llama.cpp's
 */
function throughput(string $model, LlamaCpp $peer, bool $writes): array
{
    [$generator, $calls] = [TextGenerator::load($model), 0];
    $words = $writes ? 1 : PROMPT_TOKENS - count($generator->tokenizer()->encode(''));
    $step = static function () use ($generator, $words, $writes, &$calls): void {
        $prompt = chr(ord('a') + ($calls++ % 26)) . str_repeat(' a', $words - 1);
        $writes
            ? $generator->generate($prompt, NEW_TOKENS, minNewTokens: NEW_TOKENS)
            : $generator->generate($prompt, 1);
    };
    $step();
    $times = inTurns([
        'Talario' => static fn(): float => timeSteps($step, 1),
        'llama.cpp' => static fn(): float => $writes ? $peer->seconds(0, NEW_TOKENS) : $peer->seconds(PROMPT_TOKENS, 0),
    ]);
    $tokens = 1e6 * ($writes ? NEW_TOKENS : PROMPT_TOKENS);
    return [$tokens / $times['Talario'], $tokens / $times['llama.cpp']];
}

/**
 * Milliseconds to the first token.
 *
 * @return array{float, float} of a short turn, and of the long one before it
 */
function secondTurn(string $model): array
{
    [$generator, $calls, $text] = [TextGenerator::load($model), 0, ''];
    $read = static fn(string $prompt): float => timeSteps(static fn(): string => $generator->generate($prompt, 1), 1);
    $times = inTurns([
        'first' => static function () use ($read, &$calls, &$text): float {
            return $read($text = chr(ord('a') + ($calls++ % 26)) . str_repeat(' a', PROMPT_TOKENS - 1));
        },
        'second' => static function () use ($read, &$text): float {
            return $read($text . str_repeat(' b', 16));
        },
    ]);
    return [$times['second'] / 1e3, $times['first'] / 1e3];
}

/**
 * Tokens a second.
 *
 * @return array{float, float} of `BATCH` prompts together, and one at a time
 */
function batch(string $model): array
{
    $generator = TextGenerator::load($model);
    $prompts = array_map(static fn(int $at): string => "{$at}. Once upon a time, there", range(1, BATCH));
    $count = static fn(string $prompt): int => $generator->complete($prompt, maxNewTokens: NEW_TOKENS)->newTokens;
    $tokens = 1e6 * array_sum(array_map($count, $prompts));
    $times = inTurns([
        'batch' => static fn(): float => timeSteps(static fn(): array => $generator->generateBatch(
            $prompts,
            NEW_TOKENS,
        ), 1),
        'single' => static fn(): float => timeSteps(static fn(): array => array_map($count, $prompts), 1),
    ]);
    return [$tokens / $times['batch'], $tokens / $times['single']];
}

/**
 * As llama.cpp takes it: each chunk gets the start token if the model has one, and its second half is scored.
 *
 * @return array{float, float}
 */
function perplexity(string $model, LlamaCpp $peer): array
{
    [$file, $tokenizer] = [dirname(__DIR__) . '/docs/training.md', Tokenizer::load($model)];
    $ids = $tokenizer->encode((string) file_get_contents($file));
    $network = Repository::load($model, null, static function (Repository $files): TransformerModel {
        $family = Family::find($files, TextFamily::GENERATORS);
        return (new TransformerModel($family->spec, $family->loader(keepsHalf: true)))->eval();
    });
    [$chunks, $half, $loss] = [min(CHUNKS, intdiv(count($ids), PROMPT_TOKENS)), intdiv(PROMPT_TOKENS, 2), 0.0];
    foreach (array_slice(array_chunk($ids, PROMPT_TOKENS), 0, $chunks) as $chunk) {
        $chunk = Tensor::from([$tokenizer->encode('') + $chunk]);
        $logits = $network->logits($network->forward(new Tokens($chunk))[0]->narrow(0, $half, $half - 1));
        $loss += (float) F::crossEntropy($logits, $chunk[0]->narrow(0, $half + 1, $half - 1))->item();
    }
    return [exp($loss / $chunks), $peer->perplexity($file, PROMPT_TOKENS, $chunks)];
}

/**
 * The megabytes that a script gains at its peak by loading a model and writing some tokens, and then those that two
 * PHP-FPM workers gain together.
 *
 * @return array{float, float}
 */
function footprint(string $model): array
{
    $script = __DIR__ . '/serving/public/write.php';
    $php = [
        PHP_BINARY,
        '-d',
        'extension=' . Server::extension(),
        '-d',
        'auto_prepend_file=' . dirname(__DIR__) . '/php/autoload.php',
    ];
    $peak = floatval(exec(implode(' ', array_map(escapeshellarg(...), [...$php, $script, $model]))));

    mkdir($dir = sys_get_temp_dir() . '/talario-bench-' . bin2hex(random_bytes(4)));
    $server = new Server($dir, 2);
    $before = $server->megabytes();
    $request = 'write.php?' . http_build_query(['model' => realpath($model)]);
    for ($workers = []; count(array_unique($workers)) < 2;) {
        foreach (array_map(Server::receive(...), [$server->send($request), $server->send($request)]) as $answer) {
            $workers[] = str_starts_with($answer, '200 ') ? strrchr($answer, ' ') : throw new RuntimeException($answer);
        }
    }
    $shared = $server->megabytes() - $before;
    unset($server);
    exec('rm -r ' . escapeshellarg($dir));
    return [$peak, $shared];
}

/** @var array<string, string> $options */
$options = getopt('', ['models:', 'llama-cpp:', 'device:', 'threads:', 'only:']);
Engine::setDefaultDevice($options['device'] ?? Engine::defaultDevice());
Engine::setThreads((int) ($options['threads'] ?? 0));
$device = array_column(Engine::devices(), 'name', 'id')[Engine::defaultDevice()];
printf("Talario on %s, PHP %s, %d threads\n", $device, PHP_VERSION, Engine::threads());
foreach (explode(',', $options['models'] ?? throw new ValueError('--models must name some GGUF files')) as $model) {
    [$peer, $size] = [new LlamaCpp($options['llama-cpp'] ?? null, $model), (int) filesize($model) / 1e6];
    printf("\n%s, %.0f MB\n", basename($model), $size);
    foreach (explode(',', $options['only'] ?? 'write,read') as $row) {
        [$first, $second] = match ($row) {
            'write', 'read' => throughput($model, $peer, $row === 'write'),
            'perplexity' => perplexity($model, $peer),
            'memory' => footprint($model),
            'turn' => secondTurn($model),
            'batch' => batch($model),
            default => throw new ValueError("there is no workload '{$row}'"),
        };
        match ($row) {
            'perplexity' => printf(
                "%-10s %9.4f  llama.cpp %9.4f %+6.2f%%\n",
                $row,
                $first,
                $second,
                100 * (($first / $second) - 1),
            ),
            'memory' => printf(
                "%-10s %9.0f MB at the peak, %.2f of the file; two workers %.0f MB, %.2f\n",
                $row,
                $first,
                $first / $size,
                $second,
                $second / $size,
            ),
            'turn' => printf(
                "%-10s %9.1f ms  the first %9.1f ms %6.2f of it\n",
                $row,
                $first,
                $second,
                $first / $second,
            ),
            'batch' => printf(
                "%-10s %9.1f tokens/s  singly %9.1f tokens/s %6.2fx\n",
                $row,
                $first,
                $second,
                $first / $second,
            ),
            default => printf(
                "%-10s %9.1f tokens/s  llama.cpp %9.1f tokens/s %6.2fx\n",
                $row,
                $first,
                $second,
                $first / $second,
            ),
        };
    }
}
