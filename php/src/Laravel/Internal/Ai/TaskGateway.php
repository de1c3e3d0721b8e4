<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal\Ai;

use Illuminate\Support\Collection;
use Laravel\Ai\Contracts\Files\TranscribableAudio;
use Laravel\Ai\Contracts\Gateway\EmbeddingGateway;
use Laravel\Ai\Contracts\Gateway\RerankingGateway;
use Laravel\Ai\Contracts\Gateway\TranscriptionGateway;
use Laravel\Ai\Contracts\Providers\EmbeddingProvider;
use Laravel\Ai\Contracts\Providers\RerankingProvider;
use Laravel\Ai\Contracts\Providers\TranscriptionProvider;
use Laravel\Ai\Responses\Data\Meta;
use Laravel\Ai\Responses\Data\RankedDocument;
use Laravel\Ai\Responses\Data\RerankingUsage;
use Laravel\Ai\Responses\Data\TranscriptionSegment;
use Laravel\Ai\Responses\Data\TranscriptionUsage;
use Laravel\Ai\Responses\Data\Usage;
use Laravel\Ai\Responses\EmbeddingsResponse;
use Laravel\Ai\Responses\RerankingResponse;
use Laravel\Ai\Responses\TranscriptionResponse;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\Tasks;

/**
 * Embeddings, reranking and transcription for laravel/ai.
 *
 * @internal
 */
final class TaskGateway implements EmbeddingGateway, RerankingGateway, TranscriptionGateway
{
    public function __construct(
        private readonly Tasks $tasks,
    ) {}

    /**
     * @param array<array-key, mixed> $inputs
     * @param array<string, mixed> $providerOptions
     */
    #[Override]
    public function generateEmbeddings(
        EmbeddingProvider $provider,
        string $model,
        array $inputs,
        int $dimensions,
        int $timeout = 30,
        array $providerOptions = [],
    ): EmbeddingsResponse {
        $options = $providerOptions + ['dimensions' => $dimensions === 0 ? null : $dimensions];
        [$vectors, $tokens] = $this->tasks->embed($model, $inputs, $options, $timeout);
        return new EmbeddingsResponse($vectors, new Usage($tokens), new Meta($provider->name(), $model));
    }

    /**
     * @param array<int, string> $documents
     * @param array<string, mixed> $providerOptions
     */
    #[Override]
    public function rerank(
        RerankingProvider $provider,
        string $model,
        array $documents,
        string $query,
        ?int $limit = null,
        int $timeout = 30,
        array $providerOptions = [],
    ): RerankingResponse {
        [$scores, $tokens] = $this->tasks->rerank(
            $model,
            $query,
            $documents,
            $providerOptions + ['top_n' => $limit],
            $timeout,
        );
        [$documents, $ranked] = [array_values($documents), []];
        foreach ($scores as $at => $score) {
            $ranked[] = new RankedDocument($at, $documents[$at], $score);
        }
        return new RerankingResponse($ranked, new RerankingUsage($tokens), new Meta($provider->name(), $model));
    }

    /** @param array<string, mixed> $providerOptions */
    #[Override]
    public function generateTranscription(
        TranscriptionProvider $provider,
        string $model,
        TranscribableAudio $audio,
        ?string $language = null,
        bool $diarize = false,
        int $timeout = 30,
        array $providerOptions = [],
    ): TranscriptionResponse {
        if ($diarize) {
            throw new ArgumentException("diarize: the model '{$model}' cannot tell speakers apart");
        }
        $options = $providerOptions + ['language' => $language];
        [$text, $phrases] = $this->tasks->transcribe($model, $audio->content(), $options, $timeout);
        $segments = [];
        foreach ($phrases as $phrase) {
            $segments[] = new TranscriptionSegment($phrase['text'], '', $phrase['start'], $phrase['end']);
        }
        $meta = new Meta($provider->name(), $model);
        return new TranscriptionResponse($text, new Collection($segments), new TranscriptionUsage(), $meta);
    }
}
