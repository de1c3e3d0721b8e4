<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Console\Command;
use Illuminate\Contracts\Bus\Dispatcher as Bus;
use Illuminate\Contracts\Events\Dispatcher;
use Talario\Internal\Support\TypeCheck;
use Talario\Laravel\Events\EpochCompleted;
use Talario\Laravel\Jobs\TrainModel;
use Talario\TalarioException;

/** @internal */
final class TrainCommand extends Command
{
    protected $signature = 'talario:train
        {name : A model in config/talario.php}
        {--queue : Dispatch a job, in place of training here}';

    protected $description = 'Train a model by its recipe, and save it';

    private bool $isListening = false;
    private bool $isTraining = false;

    public function handle(ModelConfig $config, Training $training, Dispatcher $events, Bus $bus): int
    {
        $name = TypeCheck::like($this->argument('name'), '', 'name');
        try {
            $path = $config->trainable($name)->place();
            if ($this->option('queue') === true) {
                $bus->dispatch(new TrainModel($name));
                $this->info("Dispatched a job to train {$name}.");
                return 0;
            }
            $this->showEpochs($events);
            $training->run($name);
            $this->info("Trained {$name}, and saved it in {$path}.");
            return 0;
        } catch (TalarioException $error) {
            $this->error($error->getMessage());
            return 1;
        } finally {
            $this->isTraining = false;
        }
    }

    /** Adds the listener only once: Laravel cannot remove a single listener, and the command may run again. */
    private function showEpochs(Dispatcher $events): void
    {
        if (!$this->isListening) {
            $events->listen(EpochCompleted::class, $this->showEpoch(...));
        }
        [$this->isListening, $this->isTraining] = [true, true];
    }

    private function showEpoch(EpochCompleted $event): void
    {
        if ($this->isTraining) {
            $validation = $event->validationLoss === null ? '' : sprintf(', validation %.4f', $event->validationLoss);
            $this->line(sprintf(
                'Epoch %d/%d: loss %.4f%s',
                $event->epoch,
                $event->maxEpochs,
                $event->loss,
                $validation,
            ));
        }
    }
}
