<?php

declare(strict_types=1);

namespace Talario\Internal\Bridge;

use Closure;
use Generator;
use SplFileInfo;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\MediaFile;
use Talario\Internal\Support\Memory;
use Talario\Pretrained\Completion;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Transcriber;

/**
 * What an SDK asks of a provider, in plain arrays. The adapters only convert to and from their SDK's classes.
 *
 * Each call loads its model, which is cheap once the weights are warm. A timeout counts from then.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each task has a loop, and options that may be absent.
 */
final class Tasks
{
    /** The deadline is checked after this many texts. */
    private const CHUNK = 256;

    /** @var array<string, TextGenerator> A model that has called a tool. It has read the conversation, which goes on. */
    private array $calling = [];

    /** @param Closure(string, class-string): object $load takes a model's name, and the class that the task needs */
    public function __construct(
        private readonly Closure $load,
    ) {}

    /**
     * @param array<array-key, mixed> $messages
     * @param array<array-key, mixed> $options
     * @return Generator<'reasoning'|'text', string, mixed, Completion>
     */
    public function chat(string $name, array $messages, array $options, ?float $timeout = null): Generator
    {
        $request = new ChatRequest($messages, $options);
        $answered = array_column($request->messages, 'tool_call_id');
        [$model, $this->calling] = [$this->calling[serialize([$name, end($answered)])] ?? null, []];
        return $this->reply($name, $model ?? $this->model($name, TextGenerator::class), $request, $timeout);
    }

    /**
     * @param array<array-key, mixed> $texts
     * @param array<array-key, mixed> $options
     * @return array{list<list<float>>, int} a vector for each text, and how many tokens were read
     */
    public function embed(string $name, array $texts, array $options, ?float $timeout = null): array
    {
        /** @var array{dimensions?: int, prompt?: string} $options */
        $options = Options::read($options, ['dimensions' => 0, 'prompt' => ''], 'the request');
        // An SDK turns an object into an array with keys, whose every value would pass for a text.
        if (!array_is_list($texts)) {
            throw new ArgumentException("the input of the model '{$name}' must be a string or a list of strings");
        }
        [$texts, $model] = [Texts::expect($texts), $this->model($name, Embedder::class)];
        $width = $model->embed([])->size(1);
        if (($options['dimensions'] ?? $width) !== $width) {
            throw new ArgumentException("'dimensions' must be {$width}, which the vectors of the model '{$name}' have");
        }
        Memory::expect(32 * $width * count($texts), 'the vectors');
        [$vectors, $tokens, $deadline] = [[], 0, new Deadline($timeout)];
        foreach (array_chunk($texts, self::CHUNK) as $some) {
            $deadline->check($name);
            array_push($vectors, ...(array) $model->embed($some, prompt: $options['prompt'] ?? null)->toArray());
            $tokens += $model->countTokens($some, $options['prompt'] ?? null);
        }
        /** @var list<list<float>> $vectors */
        return [$vectors, $tokens];
    }

    /**
     * @param array<array-key, mixed> $documents
     * @param array<array-key, mixed> $options
     * @return array{array<int, float>, int} the scores by position with the best first, and how many tokens were read
     */
    public function rerank(string $name, string $query, array $documents, array $options, ?float $timeout = null): array
    {
        /** @var array{top_n?: int} $options */
        $options = Options::read($options, ['top_n' => 0], 'the request');
        Check::atLeast('the request', 0, $options);
        [$documents, $model] = [Texts::expect($documents, 'document'), $this->model($name, Reranker::class)];
        [$scores, $tokens, $deadline] = [[], 0, new Deadline($timeout)];
        foreach (array_chunk(array_values($documents), self::CHUNK, true) as $some) {
            $deadline->check($name);
            $scores += $model->rank($query, $some);
            $tokens += $model->countTokens($query, array_values($some));
        }
        arsort($scores);
        return [array_slice($scores, 0, $options['top_n'] ?? null, true), $tokens];
    }

    /**
     * @param string|SplFileInfo $audio a string is a file's contents
     * @param array<array-key, mixed> $options
     * @return array{string, list<array{start: float, end: float, text: string}>} the text, and its phrases
     */
    public function transcribe(string $name, string|SplFileInfo $audio, array $options, ?float $timeout = null): array
    {
        /** @var array{language?: string, task?: string} $options */
        $options = Options::read($options, ['language' => '', 'task' => ''], 'the request');
        // An upload whose contents are a path must not open that file.
        if (is_string($audio) && (new MediaFile($audio, 'the recording'))->isPath) {
            throw new ArgumentException('the recording is no WAV, FLAC, MP3 or Ogg Vorbis file');
        }
        $stream = $this->model($name, Transcriber::class)->stream($audio, ...$options);
        [$segments, $deadline] = [[], new Deadline($timeout)];
        foreach ($stream as $segment) {
            $deadline->check($name);
            $segments[] = $segment;
        }
        return [$stream->getReturn(), $segments];
    }

    /** @return Generator<'reasoning'|'text', string, mixed, Completion> */
    private function reply(string $name, TextGenerator $model, ChatRequest $request, ?float $timeout): Generator
    {
        [$parts, $deadline] = [$request->run($model), new Deadline($timeout)];
        foreach ($parts as $kind => $piece) {
            $deadline->check($name);
            if ($piece !== '') {
                yield $kind => $piece;
            }
        }
        $reply = $parts->getReturn();
        $ids = array_column($reply->toolCalls, 'id');
        $this->calling = $ids === [] ? [] : [serialize([$name, end($ids)]) => $model];
        return $reply;
    }

    /**
     * @template T of object
     * @param class-string<T> $class
     * @return T
     */
    private function model(string $name, string $class): object
    {
        $model = ($this->load)($name, $class);
        return $model instanceof $class
            ? $model
            : throw new ArgumentException("the model '{$name}' is a " . $model::class . ", and this needs a {$class}");
    }
}
