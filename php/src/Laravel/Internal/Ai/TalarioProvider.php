<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal\Ai;

use Illuminate\Contracts\Events\Dispatcher;
use Laravel\Ai\Contracts\Providers\EmbeddingProvider;
use Laravel\Ai\Contracts\Providers\RerankingProvider;
use Laravel\Ai\Contracts\Providers\TextProvider;
use Laravel\Ai\Contracts\Providers\TranscriptionProvider;
use Laravel\Ai\Providers\Concerns;
use Laravel\Ai\Providers\Provider;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\Tasks;
use Talario\Internal\Support\TypeCheck;

/**
 * The driver 'talario' of laravel/ai.
 *
 * @internal
 */
final class TalarioProvider extends Provider implements
    EmbeddingProvider,
    RerankingProvider,
    TextProvider,
    TranscriptionProvider
{
    use Concerns\GeneratesEmbeddings;
    use Concerns\GeneratesText;
    use Concerns\GeneratesTranscriptions;
    use Concerns\HasEmbeddingGateway;
    use Concerns\HasRerankingGateway;
    use Concerns\HasTextGateway;
    use Concerns\HasTranscriptionGateway;
    use Concerns\Reranks;
    use Concerns\StreamsText;

    /**
     * As in the SDK's own providers, the parent's constructor is left out: it wants a gateway for images and speech too.
     *
     * @param array<array-key, mixed> $config
     */
    public function __construct(
        protected array $config,
        protected Dispatcher $events,
        Tasks $tasks,
    ) {
        $this->textGateway = new ChatGateway($tasks);
        $this->embeddingGateway = new TaskGateway($tasks);
        $this->rerankingGateway = new TaskGateway($tasks);
        $this->transcriptionGateway = new TaskGateway($tasks);
    }

    /** @return array<string, string> */
    #[Override]
    public function providerCredentials(): array
    {
        return [];
    }

    #[Override]
    public function defaultTextModel(): string
    {
        return $this->model('text');
    }

    #[Override]
    public function cheapestTextModel(): string
    {
        return $this->model('text', 'cheapest');
    }

    #[Override]
    public function smartestTextModel(): string
    {
        return $this->model('text', 'smartest');
    }

    #[Override]
    public function defaultEmbeddingsModel(): string
    {
        return $this->model('embeddings');
    }

    /** 0 stands for the model's own. */
    #[Override]
    public function defaultEmbeddingsDimensions(): int
    {
        return (int) data_get($this->config, 'models.embeddings.dimensions', 0);
    }

    #[Override]
    public function defaultRerankingModel(): string
    {
        return $this->model('reranking');
    }

    #[Override]
    public function defaultTranscriptionModel(): string
    {
        return $this->model('transcription');
    }

    /** The SDK asks this before it lets a call name a model without its dimensions. */
    protected function supportsNativeEmbeddingDimensions(): bool
    {
        return true;
    }

    private function model(string $task, string $tier = 'default'): string
    {
        $subject = "'providers.{$this->name()}.models.{$task}.default' in config/ai.php";
        return TypeCheck::like(
            data_get($this->config, "models.{$task}.{$tier}") ?? data_get(
                $this->config,
                "models.{$task}.default",
            ) ?? throw new ArgumentException("name a model, or set {$subject}"),
            '',
            $subject,
        );
    }
}
