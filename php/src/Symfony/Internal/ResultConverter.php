<?php

declare(strict_types=1);

namespace Talario\Symfony\Internal;

use Generator;
use Override;
use Symfony\AI\Platform\FinishReason\FinishReason;
use Symfony\AI\Platform\FinishReason\FinishReasonCase;
use Symfony\AI\Platform\Model;
use Symfony\AI\Platform\Reranking\RerankingEntry;
use Symfony\AI\Platform\Result;
use Symfony\AI\Platform\Result\RawResultInterface;
use Symfony\AI\Platform\Result\ResultInterface;
use Symfony\AI\Platform\Result\Stream\Delta;
use Symfony\AI\Platform\ResultConverterInterface;
use Symfony\AI\Platform\TokenUsage\TokenUsage;
use Symfony\AI\Platform\Vector\Vector;
use Talario\Pretrained\Completion;

/**
 * Gives what `ModelClient` found as the SDK's results.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity A reply may lack its reasoning, its text or its calls.
 */
final class ResultConverter implements ResultConverterInterface
{
    private const REASONS = [
        'stop' => FinishReasonCase::STOP,
        'length' => FinishReasonCase::LENGTH,
        'tool_calls' => FinishReasonCase::TOOL_CALL,
    ];

    #[Override]
    public function supports(Model $model): bool
    {
        return true;
    }

    /** @param array<string, mixed> $options */
    #[Override]
    public function convert(RawResultInterface $result, array $options = []): ResultInterface
    {
        /** @var Generator<'reasoning'|'text', string, mixed, Completion>|Completion|\stdClass $reply */
        $reply = $result->getObject();
        if ($reply instanceof Generator) {
            return new Result\StreamResult(self::deltas($reply));
        }
        [$converted, $metadata] = $reply instanceof Completion
            ? [self::reply($reply), self::metadata($reply)]
            : self::other($result->getData());
        $converted->getMetadata()->set($metadata);
        return $converted;
    }

    /** `convert()` adds the usage itself. */
    #[Override]
    public function getTokenUsageExtractor(): null
    {
        return null;
    }

    /**
     * @param array<array-key, mixed> $data
     * @return array{ResultInterface, array<string, mixed>} with its metadata
     */
    private static function other(array $data): array
    {
        /** @var array{vectors?: list<list<float>>, scores?: array<int, float>, tokens?: int, text?: string, segments?: list<mixed>} $data */
        if (array_key_exists('text', $data)) {
            return [new Result\TextResult($data['text']), ['segments' => $data['segments'] ?? []]];
        }
        [$scores, $tokens] = [$data['scores'] ?? [], $data['tokens'] ?? null];
        $entry = static fn(int $at, float $score): RerankingEntry => new RerankingEntry($at, $score);
        $result = array_key_exists('vectors', $data)
            ? new Result\VectorResult(array_map(static fn(array $row): Vector => new Vector($row), $data['vectors']))
            : new Result\RerankingResult(array_map($entry, array_keys($scores), $scores));
        return [$result, ['token_usage' => new TokenUsage($tokens, totalTokens: $tokens)]];
    }

    private static function reply(Completion $reply): ResultInterface
    {
        $calls = self::calls($reply);
        $parts = [
            ...($reply->reasoning === '' ? [] : [new Result\ThinkingResult($reply->reasoning)]),
            ...($reply->text === '' && $calls !== [] ? [] : [new Result\TextResult($reply->text)]),
            ...($calls === [] ? [] : [new Result\ToolCallResult($calls)]),
        ];
        return count($parts) === 1 ? $parts[0] : new Result\MultiPartResult($parts);
    }

    /**
     * @param Generator<'reasoning'|'text', string, mixed, Completion> $parts
     * @return Generator<int, Delta\DeltaInterface>
     */
    private static function deltas(Generator $parts): Generator
    {
        for ($reasoning = ''; $parts->key() === 'reasoning'; $parts->next()) {
            $reasoning .= $parts->current();
            yield new Delta\ThinkingDelta((string) $parts->current());
        }
        if ($reasoning !== '') {
            yield new Delta\ThinkingComplete($reasoning);
        }
        for (; $parts->valid(); $parts->next()) {
            yield new Delta\TextDelta((string) $parts->current());
        }
        $reply = $parts->getReturn();
        // The calls come last, since an agent drops whatever follows them.
        ['token_usage' => $usage, 'finish_reason' => $reason] = self::metadata($reply);
        yield $usage;
        yield new Delta\MetadataDelta('finish_reason', $reason);
        if ($reply->toolCalls !== []) {
            yield new Delta\ToolCallComplete(self::calls($reply));
        }
    }

    /** @return list<Result\ToolCall> */
    private static function calls(Completion $reply): array
    {
        /** @var list<array{id: string, name: string, arguments: array<string, mixed>}> $calls */
        $calls = $reply->toolCalls;
        return array_map(static fn(array $call): Result\ToolCall => new Result\ToolCall(...$call), $calls);
    }

    /** @return array{token_usage: TokenUsage, finish_reason: FinishReason} */
    private static function metadata(Completion $reply): array
    {
        $total = $reply->promptTokens + $reply->newTokens;
        return [
            'token_usage' => new TokenUsage($reply->promptTokens, $reply->newTokens, totalTokens: $total),
            'finish_reason' => new FinishReason(self::REASONS[$reply->finishReason], $reply->finishReason),
        ];
    }
}
