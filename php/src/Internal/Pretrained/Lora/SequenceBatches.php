<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Closure;
use Generator;
use Override;
use Talario\Engine;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Training\Batch;
use Talario\Internal\Training\BatchSource;
use Talario\Internal\Training\ShardedBatch;
use Talario\Tensor;

/**
 * Batches of tokenized conversations. A batch's targets are the assistant's tokens, so the loss is a mean over those.
 *
 * @internal
 */
final class SequenceBatches implements BatchSource
{
    /** A batch's width is rounded up to this, so that few shapes occur. */
    private const STEP = 8;

    /** @param list<string> $sequences as `AssistantTurns` gives them */
    public function __construct(
        private readonly array $sequences,
        private readonly int $batchSize,
        private readonly int $maxTokens,
    ) {}

    #[Override]
    public function count(): int
    {
        return intdiv(count($this->sequences) - 1, $this->batchSize) + 1;
    }

    #[Override]
    public function epoch(int $skip, ?Closure $spans = null): iterable
    {
        /** @var list<int> $order */
        $order = Tensor::randperm(count($this->sequences), device: 'cpu')->toArray();
        return $this->batches(array_slice($order, $skip * $this->batchSize), $spans);
    }

    #[Override]
    public function inOrder(?Closure $spans = null): iterable
    {
        return $this->batches(array_keys($this->sequences), $spans);
    }

    #[Override]
    public function sample(?int $rows = null): Batch
    {
        [$count, $size] = [count($this->sequences), min($rows ?? $this->batchSize, count($this->sequences))];
        return $this->batch(array_map(static fn(int $at): int => intdiv($at * $count, $size), range(0, $size - 1)));
    }

    #[Override]
    public function fingerprint(): array
    {
        $hash = hash_init('xxh128');
        foreach ($this->sequences as $sequence) {
            hash_update($hash, pack('P', strlen($sequence)) . $sequence);
        }
        return ['conversations' => hash_final($hash)];
    }

    #[Override]
    public function settings(): array
    {
        return ['batchSize' => $this->batchSize];
    }

    /**
     * @param list<int> $order
     * @param ?Closure(int): array<int, array{int, int}> $spans
     * @return Generator<int, ShardedBatch>
     */
    private function batches(array $order, ?Closure $spans): Generator
    {
        for ($first = 0; $first < count($order); $first += $this->batchSize) {
            $part = fn(int $start, int $length): Batch => $this->batch(array_slice($order, $first + $start, $length));
            yield ShardedBatch::of(min($this->batchSize, count($order) - $first), $spans, $part);
        }
    }

    /** @param list<int> $rows */
    private function batch(array $rows): Batch
    {
        $sequences = array_map(fn(int $row): string => $this->sequences[$row], $rows);
        // A sequence's last token is only a target.
        $lengths = array_map(static fn(string $sequence): int => intdiv(strlen($sequence), 4) - 1, $sequences);
        $width = min($this->maxTokens, self::STEP * (int) ceil(max([1, ...$lengths]) / self::STEP));
        $row = static fn(string $sequence): Tensor => Tensor::from(
            array_pad(array_values((array) unpack('l*', $sequence)), $width + 1, -1),
            device: 'cpu',
        );
        $marked = Tensor::stack(array_map($row, $sequences));
        [$inputs, $next] = [$marked->narrow(1, 0, $width), $marked->narrow(1, 1, $width)->flatten()];
        $isToken = Tensor::arange($width, device: 'cpu')->lt(Tensor::from($lengths, device: 'cpu')->unsqueeze(1));
        $ids = $inputs->where($inputs->ge(0), $inputs->neg()->sub(1))->where($isToken, -1);
        $places = $next->ge(0)->nonzero()->flatten();
        $device = Engine::defaultDevice();
        $tokens = new Tokens($ids->to($device), padding: $ids->numel() - (int) array_sum($lengths));
        return Batch::labelled([$tokens, $places->to($device)], $next->indexSelect(0, $places)->to($device));
    }
}
