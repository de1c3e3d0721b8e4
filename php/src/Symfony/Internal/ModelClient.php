<?php

declare(strict_types=1);

namespace Talario\Symfony\Internal;

use Override;
use SplFileInfo;
use Symfony\AI\Platform\Model;
use Symfony\AI\Platform\ModelClientInterface;
use Symfony\AI\Platform\Result\InMemoryRawResult;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\Tasks;
use Talario\Internal\Pretrained\Chat\Reply;
use Talario\Internal\Support\TypeCheck;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\Transcriber;

/**
 * Runs a model's task on what the SDK's normalizers made of the input.
 *
 * @internal
 */
final class ModelClient implements ModelClientInterface
{
    public function __construct(
        private readonly ModelCatalog $catalog,
        private readonly Tasks $tasks,
    ) {}

    #[Override]
    public function supports(Model $model): bool
    {
        return $this->catalog->classOf($model->getName()) !== null;
    }

    /**
     * @param array<array-key, mixed>|string $payload
     * @param array<string, mixed> $options
     */
    #[Override]
    public function request(Model $model, array|string $payload, array $options = []): InMemoryRawResult
    {
        $name = $model->getName();
        return match ($this->catalog->classOf($name)) {
            Embedder::class => self::raw('vectors', 'tokens', $this->tasks->embed($name, (array) $payload, $options)),
            Reranker::class => self::raw('scores', 'tokens', $this->rerank($name, $payload, $options)),
            Transcriber::class => self::raw('text', 'segments', $this->transcribe($name, $payload, $options)),
            default => $this->chat($name, $payload, $options),
        };
    }

    /** @param array{mixed, mixed} $result */
    private static function raw(string $first, string $second, array $result): InMemoryRawResult
    {
        return new InMemoryRawResult([$first => $result[0], $second => $result[1]]);
    }

    /**
     * @param array<array-key, mixed>|string $payload
     * @param array<string, mixed> $options
     */
    private function chat(string $name, array|string $payload, array $options): InMemoryRawResult
    {
        $messages = is_string($payload)
            ? [['role' => 'user', 'content' => $payload]]
            : TypeCheck::like($payload['messages'] ?? null, [], "the messages for the model '{$name}'");
        /** @var bool $isStream */
        $isStream = TypeCheck::like($options['stream'] ?? false, false, "'stream' of the request");
        // An agent leaves 'model' among the options after it has obeyed it.
        $parts = $this->tasks->chat($name, $messages, array_diff_key($options, ['stream' => 0, 'model' => 0]));
        return new InMemoryRawResult(object: $isStream ? $parts : Reply::whole($parts));
    }

    /**
     * @param array<array-key, mixed>|string $payload
     * @param array<string, mixed> $options
     * @return array{array<int, float>, int}
     */
    private function rerank(string $name, array|string $payload, array $options): array
    {
        $input = TypeCheck::like($payload, ['query' => '', 'texts' => []], "the input of the model '{$name}'");
        return $this->tasks->rerank($name, $input['query'], $input['texts'], $options);
    }

    /**
     * @param array<array-key, mixed>|string $payload
     * @param array<string, mixed> $options
     * @return array{string, list<array{start: float, end: float, text: string}>}
     */
    private function transcribe(string $name, array|string $payload, array $options): array
    {
        /** @var mixed $audio */
        $audio = is_array($payload) ? $payload['audio'] ?? null : null;
        return is_string($audio) || $audio instanceof SplFileInfo
            ? $this->tasks->transcribe($name, $audio, $options)
            : throw new ArgumentException("the input of the model '{$name}' must be an Audio");
    }
}
